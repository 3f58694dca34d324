// The Messages tab's tools: a line for each with its count, which opens to its fields. They can be edited as JSON too.

import { $, $$, element, fill, on } from "./dom.js";
import { NEW_TOOL, areTools, boxFor, toolForm } from "./field-forms.js";
import { JsonText } from "./json-text.js";
import { changed, state, tell } from "./state.js";
import { undoable } from "./undo.js";

const FEW = 3;
const section = $("#tool-section");
const list = $("#tool-list");
const raw = $("#tools");
let asJson = false;
let drawn = 0; // Many tools start folded, but one more does not fold them.

function edited() {
  state.input.behind = "json";
  changed("input");
}

const json = new JsonText(
  () => state.input.chat.tools ?? "[]",
  (text) => {
    state.input.chat.tools = text;
    edited();
  },
);

function change(edit, text) {
  const open = $$("details[open]", list).map((row) => Number(row.parentElement.dataset.row));
  const count = list.children.length;
  if (text) undoable("conversation", text, edit);
  else edit();
  drawTools();
  if (list.children.length >= count) for (const index of open) unfold(index);
}

function unfold(index) {
  const row = list.children[index];
  if (!row) return null;
  if (!$(".message-body", row)) $("details", row).append(element("div", { className: "message-body" }, ...toolForm(json, index, change)));
  $("details", row).open = section.open = true;
  return row;
}

function drawTool(tool, index) {
  const count = element("button", { className: "count", hidden: true });
  count.dataset.count = `tools[${index}]`;
  const row = element("details", {}, element("summary", {}, element("code", {}, (tool.function ?? tool).name)));
  const item = element("div", { className: "tool-item" }, row, count);
  item.dataset.row = index;
  return item;
}

export function drawTools() {
  const { tools: text } = state.input.chat;
  const tools = json.parsed;
  const hasForm = areTools(tools) && !asJson;
  section.hidden = text === null;
  raw.hidden = hasForm;
  fill(raw, text ?? "");
  $("#tools-as-json").ariaPressed = String(!hasForm);
  $("#tool-count").textContent = Array.isArray(tools) ? `${tools.length} tool${tools.length === 1 ? "" : "s"}` : "Tools";
  list.replaceChildren(...(hasForm ? tools.map(drawTool) : []));
  if (!hasForm || tools.length <= FEW || tools.length > drawn + 1) section.open = !hasForm || tools.length <= FEW;
  drawn = hasForm ? tools.length : 0;
  tell("rows-drawn");
}

export function toolBox(index, rest) {
  section.open = true;
  const row = raw.hidden && unfold(Number(index ?? 0));
  return row ? (boxFor(row, rest) ?? $("input", row)) : raw;
}

function addTool() {
  const index = areTools(json.parsed) ? json.parsed.length : -1;
  if (index < 0) return toolBox().focus();
  const name = index ? `tool_${index + 1}` : NEW_TOOL.name;
  change(() => json.put([index], JSON.stringify({ type: "function", function: { ...NEW_TOOL, name } })));
  toolBox(index, "").focus();
}

export function startTools() {
  on(list, "click", "summary", (summary, event) => {
    event.preventDefault();
    if (summary.parentElement.open) summary.parentElement.open = false;
    else unfold(Number(summary.closest("[data-row]").dataset.row));
  });
  $("#add-tool").addEventListener("click", addTool);
  $("#tools-as-json").addEventListener("click", () => {
    asJson = raw.hidden;
    drawTools();
  });
}
