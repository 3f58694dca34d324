// Steps that throw something away offer to bring it back, rather than asking first.

import { $ } from "./dom.js";
import { listen, replace, state } from "./state.js";

const OFFER_MS = 15_000;
const toast = $("#toast");
let offer = null;

function withdraw() {
  clearTimeout(offer?.timer);
  offer = null;
  toast.hidden = true;
}

/** Runs `step`, which changes one part of the state, and says `text` beside an Undo button. */
export function undoable(part, text, step) {
  const before = structuredClone(state[part]);
  step();
  withdraw();
  offer = { part, before, timer: setTimeout(withdraw, OFFER_MS) };
  toast.hidden = false;
  $("span", toast).textContent = text;
}

$("button", toast).addEventListener("click", () => replace(offer.part, offer.before));
// Undoing after a later edit would throw that edit away.
listen("changed", (part) => part === offer?.part && withdraw());
