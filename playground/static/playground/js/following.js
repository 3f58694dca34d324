// Following a line, a message, a token or a search to its places in the prompt.

import { scrollToAwaited, scrollToToken, tokensIn } from "./chunks.js";
import { $, $$, on } from "./dom.js";
import { markFollowed, onLineChosen } from "./editor.js";
import { uncover } from "./panes.js";
import { facts, openInput } from "./preview.js";
import { ask } from "./server.js";
import { listen, setDisplay, state, tell } from "./state.js";

const PAUSE_MS = 150;
const bar = $("#following");
const search = $("#find");
let followed = null; // what is `wanted`, its `title`, and once they have come its `ranges` and the index of the `current` one
let timer = null;

/** The token that says which pass is meant. */
export const chosenToken = () => followed?.wanted.token ?? followed?.ranges?.[followed.current]?.[0] ?? null;

function drawTokens() {
  for (const token of $$("#output [data-found]")) delete token.dataset.found;
  $("#output .chosen")?.classList.remove("chosen");
  if (!followed?.ranges?.length) return;
  for (const token of tokensIn(followed.ranges)) token.dataset.found = "";
  for (const token of tokensIn([followed.ranges[followed.current]])) token.dataset.found = "current";
  if ("token" in followed.wanted) tokensIn([[chosenToken(), chosenToken() + 1]])[0]?.classList.add("chosen");
}

function said({ wanted, title, ranges, current, more, line }) {
  const place = ranges.length > 1 ? `, ${current + 1} of ${ranges.length.toLocaleString("en")}${more ? "+" : ""}` : "";
  if (wanted.search) return ranges.length ? `Found${place || " once"}` : "Not found";
  if (wanted.spelled && ranges.length) return `Spelled by ${title}${place}`;
  if (wanted.owner) return ranges.length ? `The tokens of ${title}${place}` : `The prompt has no tokens of ${title}`;
  if (!line) return "";
  return ranges.length ? `Line ${line} wrote this${place}${title ? ` · from ${title}` : ""}` : `Line ${line} wrote nothing`;
}

function draw() {
  const text = followed?.ranges ? said(followed) : "";
  $("[role=status]", bar).textContent = text;
  for (const button of $$("[data-step]", bar)) button.hidden = !(followed?.ranges?.length > 1);
  markFollowed(followed?.line);
  drawTokens();
  tell("followed");
}

function go(index) {
  const { ranges } = followed;
  if (ranges.length) followed.current = (index + ranges.length) % ranges.length;
  draw();
  if (ranges.length) scrollToToken(ranges[followed.current][0]);
}

/** `wanted` is a Following: see state.py. With `scroll`, the prompt moves to the first place. A later call or an edit leaves it without a result. */
export async function follow(wanted, { title, scroll = true } = {}) {
  const before = chosenToken();
  const mine = (followed = { wanted, title, current: 0 });
  if (scroll && wanted.line === undefined) {
    uncover($("#output"));
    if (!["tokens", "ids", "mask"].includes(state.display.view)) setDisplay({ view: "tokens" });
  }
  const answer = await ask("places", { ...openInput(), following: wanted }, { quiet: true }).catch(() => null);
  if (mine !== followed || !answer) return;
  Object.assign(mine, answer);
  // Another line is shown at its place nearest to the last one, which is mostly in the same pass.
  const token = wanted.token ?? (wanted.line ? before : null) ?? 0;
  const distances = mine.ranges.map(([first, end]) => Math.max(first - token, token - end + 1, 0));
  mine.current = Math.max(distances.indexOf(Math.min(...distances)), 0);
  if (scroll) go(mine.current);
  else draw();
  return mine;
}

function forget() {
  clearTimeout(timer);
  followed = null;
  draw();
}

function soon(wanted, options) {
  clearTimeout(timer);
  timer = setTimeout(follow, PAUSE_MS, wanted, options);
}

function step(by) {
  if (!followed?.ranges) return;
  delete followed.wanted.token;
  if (!followed.wanted.owner) followed.title = "";
  go(followed.current + by);
}

export function startFollowing() {
  onLineChosen((line) => facts.error || soon({ line }));
  on(bar, "click", "[data-step]", ({ dataset }) => step(Number(dataset.step)));
  search.addEventListener("input", () => (search.value ? soon({ search: search.value }) : forget()));
  search.addEventListener("keydown", (event) => {
    if (event.key !== "Enter" || !search.value) return;
    if (followed?.wanted.search === search.value) step(event.shiftKey ? -1 : 1);
    else follow({ search: search.value });
  });
  listen("changed", (part) => {
    if (part === "display") return;
    const wasSearching = followed?.wanted.search;
    forget();
    if (wasSearching) soon({ search: search.value }, { scroll: false });
  });
  listen("shown", () => {
    drawTokens();
    scrollToAwaited();
  });
}
