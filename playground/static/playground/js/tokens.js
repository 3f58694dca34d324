// Pointing at tokens, by mouse or keyboard: a tooltip with the ID and origin, and the way there.

import { followInto } from "./carets.js";
import { indexOf, scrollToToken, tokensIn } from "./chunks.js";
import { $, $$, element, on, placeOf, showTooltip } from "./dom.js";
import { follow } from "./following.js";
import { highlightLine } from "./editor.js";
import { current, listen } from "./state.js";
import { goToLine } from "./template.js";

const KINDS = { control: "control", forged: "control, forged", neutralized: "neutralized: kept as text" };
const output = $("#output");
const tooltip = $("#tooltip");
let cursor = null; // the token that the keyboard is on

function authorOf({ line, path, role }) {
  if (path !== undefined) return `written by ${placeOf(path)}${role ? ` (${role})` : ""}${placeOf(path) === path ? "" : `, at ${path}`}`;
  if (line === undefined) return "origin unknown";
  return line ? `written by template line ${line}` : "written by the template";
}

function describe(token) {
  const run = token.parentElement;
  const id = Number(run.dataset.ids.split(" ")[[...run.children].indexOf(token)]);
  const partial = $$("u.code", token).some((mark) => mark.textContent.startsWith("\\x"));
  const trained = output.dataset.view === "mask" && ("trained" in run.dataset ? "trained" : "not trained");
  const traits = [KINDS[run.className], current("stop_ids").includes(id) && "stop token", partial && "part of a character", trained];
  const heading = element("div", {}, element("b", {}, id), ...traits.filter(Boolean).map((trait) => ` · ${trait}`));
  // Screen readers hear the token's own text here.
  const text = element("span", { className: "visually-hidden" }, `${token.textContent}, `);
  return [text, heading, element("div", {}, authorOf(run.dataset))];
}

function point(token) {
  tooltip.hidden = !token;
  highlightLine(Number(token?.parentElement.dataset.line));
  if (!token) return;
  showTooltip(tooltip, token.getClientRects()[0] ?? token.getBoundingClientRect(), describe(token));
}

function goToOrigin(token) {
  const { line, path } = token.parentElement.dataset;
  if (path !== undefined) return followInto(path, { token: indexOf(token) }, { scroll: false });
  follow({ token: indexOf(token) }, { scroll: false });
  if (line) goToLine(Number(line));
}

function setCursor(token) {
  cursor?.classList.remove("cursor");
  cursor = token;
  cursor?.classList.add("cursor");
}

/** The nearest token on the line above or below. */
function across(tokens, index, step) {
  const from = tokens[index].getBoundingClientRect();
  let best = null;
  for (let at = index + step; tokens[at]; at += step) {
    const box = tokens[at].getBoundingClientRect();
    if (Math.abs(box.top - from.top) < 4) continue;
    if (best && Math.abs(box.top - best.top) >= 4) break;
    const distance = Math.abs(box.left - from.left);
    if (!best || distance < best.distance) best = { at, distance, top: box.top };
  }
  return best?.at ?? index;
}

const MOVES = {
  ArrowLeft: (_, index) => index - 1,
  ArrowRight: (_, index) => index + 1,
  ArrowUp: (tokens, index) => across(tokens, index, -1),
  ArrowDown: (tokens, index) => across(tokens, index, 1),
  Home: () => 0,
  End: (tokens) => tokens.length - 1,
};

function pressed(event) {
  if (!cursor || event.altKey || event.metaKey) return;
  if (event.key === "Escape") return point(null);
  if (event.key === "Enter") goToOrigin(cursor);
  else if (event.key in MOVES) {
    const tokens = $$("i", output);
    setCursor(tokens[MOVES[event.key](tokens, tokens.indexOf(cursor))] ?? cursor);
    cursor.scrollIntoView({ block: "nearest" });
    point(cursor);
  } else return;
  event.preventDefault();
}

const keyboardToken = () => (output.matches(":focus-visible") ? cursor : null);

function resume() {
  if (!cursor?.isConnected) setCursor($("i", output));
  point(keyboardToken());
}

/** Marks the tokens from `first` up to `end`, or if there are none, the place where they are missing. */
function markTokens([first, end] = [], isScrolled = false) {
  for (const token of $$("[data-fault]", output)) delete token.dataset.fault;
  if (first === undefined) return;
  const [range, how] = end > first ? [[first, end], "here"] : first ? [[first - 1, first], "after"] : [[0, 1], "before"];
  const marked = tokensIn([range]);
  for (const token of marked) token.dataset.fault = how;
  if (isScrolled) return;
  scrollToToken(range[0]);
  marked[0]?.scrollIntoView({ block: "nearest" });
}

export function startTokens() {
  output.addEventListener("mouseover", ({ target }) => point(target.closest("i")));
  output.addEventListener("mouseleave", () => point(keyboardToken()));
  output.addEventListener("keydown", pressed);
  output.addEventListener("focus", () => output.matches(":focus-visible") && resume());
  output.addEventListener("blur", () => point(null));
  addEventListener("scroll", () => tooltip.hidden || point(keyboardToken() ?? $("i:hover", output)), true);
  on(output, "click", "i", (token) => {
    setCursor(token);
    if (getSelection().isCollapsed || !output.contains(getSelection().anchorNode)) goToOrigin(token);
  });
  listen("shown", ({ marked, isScrolled }) => {
    markTokens(marked, isScrolled);
    resume();
    if (!keyboardToken()) point($("i:hover", output));
  });
}
