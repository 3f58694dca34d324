// One-line boxes for text in which whitespace matters. It is typed with escapes, and spaces show as dots.

import { $, element } from "./dom.js";

const NAMED = { n: "\n", t: "\t", r: "\r", "\\": "\\" };
const ESCAPE = /(\\[ntr\\]|\\u[0-9a-fA-F]{4})/;

function escapeOf(character) {
  const name = Object.keys(NAMED).find((key) => NAMED[key] === character);
  if (name) return `\\${name}`;
  return character.replace(/[^]/g, (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, "0")}`);
}

const escaped = (text) => text.replace(/(?! )[\\\p{C}\p{Z}]/gu, escapeOf);
const characterOf = (escape) => NAMED[escape[1]] ?? String.fromCharCode(parseInt(escape.slice(2), 16));

/** Draws the marks on a copy of the text that lies behind the box. */
function mirror(box) {
  const parts = box.value.split(new RegExp(`(${ESCAPE.source.slice(1, -1)}| )`));
  const marked = parts.map((part, index) => (index % 2 ? element(part === " " ? "u" : "b", {}, part) : part));
  const copy = $(".mirror", box.parentElement) ?? element("span", { className: "mirror", ariaHidden: "true" });
  copy.replaceChildren(...marked, "\u200b");
  box.before(copy);
}

export const readEscaped = (box) => box.value.replace(new RegExp(ESCAPE, "g"), characterOf);

export function fillEscaped(box, text) {
  if (readEscaped(box) !== text) box.value = escaped(text);
  mirror(box);
}

/** Call on input: a typed or pasted line break, tab or invisible character becomes its escape. */
export function tidyEscaped(box) {
  const tidy = (text) => text.replace(/(?! )[\p{C}\p{Z}]/gu, escapeOf);
  if (tidy(box.value) !== box.value) {
    const caret = tidy(box.value.slice(0, box.selectionEnd)).length;
    box.value = tidy(box.value);
    box.setSelectionRange(caret, caret);
  }
  mirror(box);
}
