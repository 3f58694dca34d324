// Looking at an example, a probe, a case or a row. It is no draft until it is edited, and one's own is a click away.

import { $, on } from "./dom.js";
import { amend, open, switchTo, write } from "./open-drafts.js";
import { listen, setDisplay, show, state, tell, valueOf } from "./state.js";
import { say, undoable } from "./undo.js";

const banner = $("#visiting");
const EXACT_DISPLAY = { unprotected: false, source: null };

/** The conversation that was typed in last, and the switches that it was shown with. */
function wayBack() {
  const { visit: current, id } = open.conversation;
  const { unprotected, source } = state.display;
  return current && !id ? current : { back: { ...open.conversation, visit: null }, display: { unprotected, source } };
}

/** Loads `input`, such as {chat, as_written, now}. The browser stores no dataset's row (`isRow`) that was only looked at. */
function load(what, input, isRow = false) {
  const { back, display } = wayBack();
  const value = { ...valueOf("conversation"), now: back.value.now, body: "", behind: "json", ...input };
  undoable("conversation", null, () => {
    switchTo("conversation", { value, from: what, visit: { what, back, display, isRow } });
    show("conversation");
  });
}

export const visitExample = (name, input) => load(`the example “${name}”`, input);

/** Loads `input` with no switch to distort it. */
export function visit({ kind, name, input }, isRow) {
  load(kind === "probe" && name === "witness" ? "the finding's witness" : `the ${kind} “${name}”`, input, isRow);
  setDisplay(EXACT_DISPLAY);
}

/** Checks and diffs call a case "case NAME". */
export function visitProbe(probe, input) {
  const name = probe.replace(/^case /, "");
  visit({ kind: name === probe ? "probe" : "case", name, input });
}

function goBack() {
  const { id, visit: left } = open.conversation;
  switchTo("conversation", left.back);
  show("conversation");
  setDisplay(left.display);
  if (id) say(`Your edits of ${left.what} are under Drafts.`);
}

function stay() {
  const { id, value, visit: left } = open.conversation;
  amend("conversation", { visit: null });
  if (!id) write("conversation", value);
  tell("changed", "input");
  say(`This is your conversation now.${left.back.id ? " The one before is under Drafts." : ""}`);
}

function draw() {
  const { id, visit: current } = open.conversation;
  banner.hidden = !current;
  const subject = ["raw", "ids"].includes(state.input.tab) ? "The conversation" : "This";
  if (current) $("span", banner).textContent = `${subject} is ${current.what}${id ? ", edited" : ""}.`;
}

export function startVisits() {
  on(banner, "click", "#go-back", goBack);
  on(banner, "click", "#stay", stay);
  listen("changed", (part) => part === "input" && draw());
  draw();
}
