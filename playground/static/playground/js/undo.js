// Steps that throw something away offer to bring it back, rather than asking first.

import { $ } from "./dom.js";
import { listen, replace, state } from "./state.js";

const OFFER_MS = 15_000;
const REMARK_MS = 6000;
const toast = $("#toast");
let offer = null;

function withdraw() {
  clearTimeout(offer?.timer);
  offer = null;
  toast.hidden = true;
}

/** Says `text` for a while, with an Undo button if there is a part of the state to bring back. */
export function say(text, undo = null) {
  withdraw();
  offer = { ...undo, timer: setTimeout(withdraw, undo ? OFFER_MS : REMARK_MS) };
  toast.hidden = false;
  $("span", toast).textContent = text;
  $("button", toast).hidden = !undo;
}

/** Runs `step`, which changes one part of the state, and says `text` beside an Undo button. */
export function undoable(part, text, step) {
  const before = structuredClone(state[part]);
  step();
  say(text, { part, before });
}

$("button", toast).addEventListener("click", () => replace(offer.part, offer.before));
// Undoing after a later edit would throw that edit away.
listen("changed", (part) => part === offer?.part && withdraw());
