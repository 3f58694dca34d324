// From tokens to their text in the input's box, and from the caret in a message to its token.

import { overflows, scrollToToken } from "./chunks.js";
import { goToInput } from "./conversation.js";
import { $, on, placeOf } from "./dom.js";
import { follow } from "./following.js";
import { openInput } from "./preview.js";
import { ask } from "./server.js";

const JUMP = 200; // characters: a caret that has moved less along its line is still near the tokens on screen
let last = {};

const escaped = (text) => JSON.stringify(text).slice(1, -1);

/** Where an excerpt (see carets.py) is in a box, which may hold it as JSON, or null. */
function rangeIn(value, { parts, offset }) {
  for (const [before, own, after] of [parts, parts.map(escaped)]) {
    const whole = before + own + after;
    const starts = [value.lastIndexOf(whole, offset - before.length), value.indexOf(whole, offset - before.length)];
    const [start] = starts.filter((at) => at >= 0).map((at) => at + before.length).sort((a, b) => Math.abs(a - offset) - Math.abs(b - offset));
    if (start !== undefined) return [start, start + own.length];
  }
  return null;
}

/** A box does not scroll to a selection that a script makes, so a twin measures the text above it. */
function select(box, [start, end]) {
  box.setSelectionRange(start, end);
  if (box.scrollHeight <= box.clientHeight) return;
  const twin = Object.assign(box.cloneNode(), { id: "", value: box.value.slice(0, end) });
  Object.assign(twin.style, { position: "absolute", width: `${box.getBoundingClientRect().width}px`, height: 0, minHeight: 0 });
  box.after(twin);
  box.scrollTop = twin.scrollHeight - box.clientHeight / 2;
  twin.remove();
}

/** Follows tokens that the input at `path` wrote, and selects their text there. */
export async function followInto(path, wanted, options) {
  const box = await goToInput(path);
  const found = await follow(wanted, { title: placeOf(path), ...options });
  const range = found?.excerpt && box === document.activeElement && box.setSelectionRange && rangeIn(box.value, found.excerpt);
  if (range) select(box, range);
}

async function showCaret(box) {
  const caret = box.selectionEnd;
  const passed = box === last.box ? box.value.substring(caret, last.caret) : null;
  if (!overflows() || !box.value || (passed !== null && passed.length < JUMP && !passed.includes("\n"))) return;
  const mine = (last = { box, caret });
  const owner = `${$("[data-count]", box.closest("[data-row]")).dataset.count}.content`;
  const answer = await ask("places", { ...openInput(), following: { owner, caret } }, { quiet: true }).catch(() => null);
  if (mine === last && box === document.activeElement && answer?.ranges?.length) scrollToToken(answer.ranges[0][0]);
}

export function startCarets() {
  for (const type of ["click", "keyup"]) on($("#messages"), type, ".content", showCaret);
  on($("#messages"), "focusout", ".content", () => (last = {}));
}
