// The Roles and separators tab. It shows the source's layout, and replaces the source only once edited.

import { $, $$, closeMenu, fromTemplate, isRepeat, on } from "./dom.js";
import { fillEscaped, readEscaped, tidyEscaped } from "./escapes.js";
import { startMarkers } from "./layout-markers.js";
import { drawParts, inOrder, startParts } from "./layout-parts.js";
import { leave } from "./open-drafts.js";
import { page, same } from "./page.js";
import { ask } from "./server.js";
import { changed, current, listen, replace, state, tell } from "./state.js";
import { undoable } from "./undo.js";

const form = $("#layout-form");
const parts = $("#layout-parts");
const note = $("#layout-note");
let derived = null; // the layout of the Jinja source, which edits.layout replaces
let failure = null;
let lookup = 0;

const layout = () => state.edits.layout ?? derived;
const authored = (fields) => inOrder({ ...structuredClone(fields), kind: "authored", differences: [] });
const listed = (items) => new Intl.ListFormat("en").format(items);

/** What replacing the source with a layout would lose. */
function losses() {
  const others = Object.keys(current("sources")).filter((name) => name !== "default");
  return [...(derived?.differences ?? []), ...others.map((name) => `the source named ${name}`)];
}

function noteFor() {
  const hasSource = Object.keys(current("sources")).length > 0;
  const lost = listed(losses());
  if (state.edits.layout) {
    if (!hasSource || derived?.kind === "authored") return null;
    return lost ? ["warning", `This layout replaces the Jinja source, and loses: ${lost}.`] : ["", "This layout replaces the Jinja source."];
  }
  if (failure) return ["error", failure];
  if (!hasSource) return ["", "This model has no chat template yet. Start from a preset, or write one in the Jinja tab."];
  if (!derived) return ["warning", "This source cannot be put as roles and separators. A preset would replace it."];
  if (lost) return ["warning", `This layout is approximate. Editing it replaces the Jinja source, and loses: ${lost}.`];
  return derived.kind === "exact" ? ["", "Derived exactly from the Jinja source. Editing it rewrites the source."] : null;
}

function drawNote() {
  const [tone, text] = noteFor() ?? [];
  Object.assign(note, { className: `notice ${tone}`, hidden: !text });
  $("span", note).textContent = text ?? "";
  $("button", note).hidden = !state.edits.layout;
}

function drawTurn([role, turn]) {
  const row = fromTemplate("turn-template");
  row.dataset.role = $(".role", row).textContent = role;
  for (const box of $$("textarea", row)) {
    box.ariaLabel = `${role} ${box.dataset.part}`;
    fillEscaped(box, turn[box.dataset.part]);
  }
  $("button", row).ariaLabel = `Remove the role ${role}`;
  return row;
}

function draw() {
  drawNote();
  form.hidden = parts.hidden = !layout();
  $("#layout-start").hidden = Boolean(layout());
  if (!layout()) return;
  $("#turns").replaceChildren(...Object.entries(layout().turns).map(drawTurn));
  for (const box of $$("[data-field]", form)) fillEscaped(box, layout()[box.dataset.field]);
  $("#layout-system").value = layout().system;
  $("#layout-trim").checked = layout().trim;
  drawParts(layout());
}

async function open() {
  const mine = ++lookup;
  const { layout: edited, ...edits } = state.edits;
  // Until the answer comes, the form would show the layout of an older source.
  if (edited) draw();
  else form.hidden = parts.hidden = note.hidden = $("#layout-start").hidden = true;
  const answer = await ask("layout", { edits }).catch((error) => ({ error }));
  if (mine !== lookup) return;
  derived = answer.layout ?? null;
  failure = answer.error?.message;
  if (edited && state.edits.layout) drawNote();
  else draw();
}

function setLayout(next) {
  // A saved layout has only its own Jinja, so the source that was typed stays as a draft.
  if (state.edits.sources && !state.edits.layout) leave("edits");
  if (derived && same(next, authored(derived))) delete state.edits.layout;
  else state.edits.layout = next;
  tell("layout-edited");
  changed("edits");
  drawNote();
}

function update(change) {
  const next = authored(layout());
  change(next);
  setLayout(inOrder(next));
}

function withRole(turns, role) {
  const like = turns.user ?? { prefix: "", suffix: "" };
  return { ...turns, [role]: { prefix: like.prefix.replace("user", () => role), suffix: like.suffix } };
}

/** Results in a tool turn bring that role along. */
function updateParts(change) {
  update((next) => {
    change(next);
    if (next.tools?.results === "tool" && !next.turns.tool) next.turns = withRole(next.turns, "tool");
  });
}

function typed(box) {
  tidyEscaped(box);
  const { field, part } = box.dataset;
  update((next) => {
    if (field) next[field] = readEscaped(box);
    else next.turns[box.closest(".turn").dataset.role][part] = readEscaped(box);
  });
}

function addTurn(adder, event) {
  event.preventDefault();
  const role = $("input", adder).value.trim();
  if (!role || Object.hasOwn(layout().turns, role)) return;
  update((next) => (next.turns = withRole(next.turns, role)));
  adder.reset();
  draw();
  $("#turns > :last-child textarea").focus();
}

function removeTurn(button) {
  const { role } = button.closest(".turn").dataset;
  undoable("edits", `The role ${role} was removed.`, () => update((next) => delete next.turns[role]));
  draw();
  $("#add-turn input").focus();
}

function usePreset(button) {
  if (button.closest("details")) closeMenu(button);
  undoable("edits", `${button.value} replaced the template.`, () => {
    // A preset has only roles, so tools and reasoning that were chosen stay.
    const { tools, reasoning } = state.edits.layout ?? (state.edits.sources ? null : derived) ?? {};
    const { turns } = page.presets[button.value];
    const needed = tools?.results === "tool" && !turns.tool ? withRole(turns, "tool") : turns;
    state.edits.layout = authored({ ...page.presets[button.value], turns: needed, tools, reasoning });
    tell("layout-edited");
    changed("edits");
  });
  draw();
}

export function startLayout() {
  startParts(updateParts, draw);
  startMarkers();
  on(form, "input", ".escaped textarea", typed);
  on(form, "change", "#layout-system", (select) => update((next) => (next.system = select.value)));
  on(form, "change", "#layout-trim", (box) => update((next) => (next.trim = box.checked)));
  on(form, "submit", "#add-turn", addTurn);
  on(form, "click", ".turn button", (button, event) => isRepeat(event) || removeTurn(button));
  on($("#template"), "click", "#presets button, #layout-start button", usePreset);
  on(note, "click", "button", () => {
    const { layout: _, ...edits } = state.edits;
    undoable("edits", null, () => replace("edits", edits));
  });
  listen("replaced:edits", () => tell("layout-edited"));
  listen("opened:layout", open);
}
