// Looking at a probe or a case, while one's own conversation waits aside until one goes back to it.

import { $, on } from "./dom.js";
import { listen, replace, same, setDisplay, state } from "./state.js";
import { undoable } from "./undo.js";

const banner = $("#visiting");
const EXACT_INPUT = { tab: "messages", behind: "json", parse_arguments: false, join_parts: false };
const EXACT_DISPLAY = { unprotected: false, source: null };

const isUntouched = ({ visit, chat, behind }) => visit && behind !== "messages" && same(chat, visit.chat);

/** Loads `input` ({chat, now}) with no switch to distort it. A visit that was edited is kept aside too. */
export function visit({ kind, name, input }) {
  const { unprotected, source } = state.display;
  const back = isUntouched(state.input) ? state.input.visit.back : { input: state.input, display: { unprotected, source } };
  const visited = { kind, name, chat: input.chat, back };
  replace("input", { ...state.input, ...EXACT_INPUT, ...structuredClone(input), visit: visited });
  setDisplay(EXACT_DISPLAY);
}

/** Checks and diffs call a case "case NAME". */
export function visitProbe(probe, input) {
  const name = probe.replace(/^case /, "");
  visit({ kind: name === probe ? "probe" : "case", name, input });
}

function goBack() {
  const { input, display } = state.input.visit.back;
  const step = () => replace("input", input);
  if (isUntouched(state.input)) step();
  else undoable("input", "Your edits to that conversation were dropped.", step);
  setDisplay(display);
}

function stay() {
  undoable("input", "This is your conversation now.", () => replace("input", { ...state.input, visit: undefined }));
}

function draw() {
  const { visit: visited } = state.input;
  banner.hidden = !visited;
  if (!visited) return;
  $("span", banner).textContent = `This is the ${visited.kind} “${visited.name}”${isUntouched(state.input) ? "" : ", edited"}.`;
  $("#go-back").textContent = visited.back.input.visit ? "Back to the one before" : "Back to your conversation";
}

export function startVisits() {
  on(banner, "click", "#go-back", goBack);
  on(banner, "click", "#stay", stay);
  listen("changed", (part) => part === "input" && draw());
  draw();
}
