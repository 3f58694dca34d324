// The Findings card: the template's findings, the way to their evidence, and their fixes. Also links to switches.

import { $, $$, on } from "./dom.js";
import { markFault } from "./editor.js";
import { page, query, saved } from "./page.js";
import { markSpan } from "./preview.js";
import { failureNote, keepInStep } from "./reports.js";
import { edit, isEdited, listen, setDisplay, state, tell } from "./state.js";
import { openEditor } from "./template.js";
import { say, undoable } from "./undo.js";
import { visit, visitProbe } from "./visits.js";

const card = $("#findings");
const list = $("#finding-list");
let data = {}; // by key: see findings.py
let linked = query.get("finding");

const rowOf = (key) => $$("[data-key]", list).find((row) => row.dataset.key === key);
const keyOf = (node) => node.closest("[data-key]").dataset.key;

function show(key) {
  const { probe, input, span, line, source } = data[key];
  if (input) {
    visitProbe(probe, input);
    if (state.display.view !== "ids") setDisplay({ view: "tokens" });
  } else if (source) setDisplay({ source });
  if (line) openEditor("jinja");
  markFault(line);
  markSpan(span);
  select(rowOf(key));
}

function select(chosen) {
  for (const row of $$("[data-key]", list)) row.ariaCurrent = row === chosen ? "true" : null;
}

function unfold(row, open) {
  $(".remedy", row).hidden = !open;
  $("[data-unfold]", row).ariaExpanded = String(open);
}

function fix(button) {
  const { edits } = data[keyOf(button)];
  undoable("edits", `Done: ${button.textContent}.`, () => {
    for (const [field, value] of Object.entries(edits)) edit(field, value, saved[field] ?? []);
    tell(`opened:${state.display.editor}`);
  });
  card.focus({ preventScroll: true });
}

function followLink() {
  const row = rowOf(linked);
  if (row) {
    row.closest("details")?.setAttribute("open", "");
    unfold(row, true);
    show(linked);
    row.scrollIntoView({ block: "nearest" });
  } else say(`v${page.version}${isEdited() ? ", with your edits," : ""} has no finding ${linked}.`);
  linked = null;
}

function showSwitch() {
  if (!page.switch) return say(`The check of v${page.version} has no such switch.`);
  visit({ kind: "example for", ...page.switch });
  setDisplay({ view: "tokens" });
  if (page.switch.line) openEditor("jinja");
  markFault(page.switch.line);
}

function drawFailure({ message }) {
  list.replaceChildren(failureNote(`Not checked. ${message}`));
  $("#finding-counts").replaceChildren();
}

function draw(answer) {
  if (answer.error) return drawFailure(answer.error);
  const unfolded = $$("[aria-expanded=true]", list).map(keyOf);
  const remarksOpen = $("#remarks")?.open;
  data = answer.data;
  list.innerHTML = answer.html;
  $("#finding-counts").innerHTML = answer.counts;
  for (const row of unfolded.map(rowOf)) if (row) unfold(row, true);
  $("#remarks")?.toggleAttribute("open", Boolean(remarksOpen));
  if (linked) followLink();
}

// An old finding's span, line and fix are those of another template.
function stale(isStale) {
  card.ariaBusy = String(isStale);
  for (const button of $$("[data-show], [data-fix]", list)) button.disabled = isStale;
}

export function startFindings() {
  keepInStep({ action: "findings", draw, stale });
  on(list, "click", "[data-show]", (button) => show(keyOf(button)));
  on(list, "click", "[data-unfold]", (button) => unfold(button.closest("li"), button.ariaExpanded !== "true"));
  on(list, "click", "[data-fix]", fix);
  listen("changed", (part) => {
    if (part === "display") return;
    markFault(null);
    select(null);
  });
  if ("switch" in page) showSwitch();
}
