// The Messages tab.

import { $, $$, element, fill, fit, fromTemplate, isRepeat, on } from "./dom.js";
import { boxFor, hasForm, messageForm } from "./field-forms.js";
import { JsonText } from "./json-text.js";
import { same, saved } from "./page.js";
import { facts } from "./preview.js";
import { changed, listen, state, tell } from "./state.js";
import { summaryOf } from "./summary.js";
import { drawTools, toolBox } from "./tools.js";
import { undoable } from "./undo.js";

const STARTERS = { variables: '{"enable_thinking": false}' };
const MOST_OPEN = 12;

const panel = $("#messages-tab");
const list = $("#messages");
const chat = () => state.input.chat;
const indexOf = (node) => [...list.children].indexOf(node.closest("li"));
const fieldsOf = (message) => new JsonText(() => message.fields ?? "{}", (text) => (message.fields = text));
const isLong = () => chat().messages.length > MOST_OPEN;
const unfolded = new WeakSet(); // the messages of a long conversation that are open
const asJson = new WeakSet(); // and those whose fields are edited as JSON
let roles = saved.roles;

function edited() {
  state.input.behind = "json";
  if (facts.is_long) state.input.body = "";
  changed("input");
}

function drawRole(row, role) {
  const names = [...new Set([...roles, role ?? ""])];
  const options = names.map((name) => element("option", { value: name }, name || "no role"));
  $("select", row).replaceChildren(...options);
  $("select", row).value = row.dataset.role = role ?? "";
}

function drawFolded(message, index) {
  const row = fromTemplate("folded-template");
  $(".role", row).textContent = row.dataset.role = message.role ?? "";
  Object.assign($("[data-do]", row), { textContent: summaryOf(message) || "No text", title: `Open message ${index + 1}` });
  return row;
}

function drawForm(row, message, name) {
  const json = new JsonText(
    () => message.fields?.trim() || "{}",
    (text) => {
      message.fields = text.replace(/\s/g, "") === "{}" ? null : text;
      fill($(".fields", row), message.fields ?? "");
      edited();
    },
  );
  const change = (edit, text) => {
    const boxes = $$("[data-path]", row).map(({ dataset }) => dataset.path);
    if (text) undoable("conversation", text, edit);
    else edit();
    const fresh = redraw(chat().messages.indexOf(message));
    const added = !text && $$("[data-path]", fresh).find(({ dataset }) => !boxes.includes(dataset.path));
    // A new call or argument has a stand-in for a name, which typing replaces.
    const first = added && $("input", added.closest(".field-line") ?? added);
    (first || added || $(".content", fresh)).focus();
    if (first) first.select();
  };
  const isRaw = asJson.has(message) || !hasForm(json.parsed);
  const { before, after } = isRaw ? { before: [], after: [] } : messageForm(json, message.role, name, change);
  $(".content", row).before(...before);
  $(".content", row).after(...after);
  $(".fields", row).hidden = !isRaw;
  if (json.parsed?.content?.includes?.("\r")) $(".fields", row).before(element("span", { className: "help" }, "Shown as JSON, since a text box would drop its carriage returns."));
}

function drawOpen(message, index) {
  const row = fromTemplate("message-template");
  const name = `Message ${index + 1}`;
  drawRole(row, message.role);
  $("select", row).ariaLabel = `${name} role`;
  for (const [field, label] of [["content", name], ["fields", `${name} fields`]]) {
    fill(Object.assign($(`.${field}`, row), { ariaLabel: label }), message[field] ?? "");
  }
  $(".content", row).hidden = message.content === null && /(^ {0,2}|^\{)"content":(?! ?null)/m.test(message.fields ?? "");
  for (const button of $$("[data-do]", row)) button.ariaLabel = `${name}: ${button.title}`;
  $("[data-do=fold]", row).hidden = !isLong();
  $("[data-do=up]", row).disabled = index === 0;
  $("[data-do=down]", row).disabled = index === chat().messages.length - 1;
  drawForm(row, message, name);
  return row;
}

function drawRow(message, index) {
  const row = (isLong() && !unfolded.has(message) ? drawFolded : drawOpen)(message, index);
  $(".count", row).dataset.count = `messages[${index}]`;
  return row;
}

function redraw(index) {
  list.children[index].replaceWith(drawRow(chat().messages[index], index));
  tell("rows-drawn");
  return list.children[index];
}

function unfold(index) {
  unfolded.add(chat().messages[index]);
  return list.children[index].matches(".folded") ? redraw(index) : list.children[index];
}

export function drawMessages() {
  list.replaceChildren(...chat().messages.map(drawRow));
  for (const box of $$("[data-box]", panel)) {
    const text = chat()[box.dataset.box];
    box.hidden = text === null;
    fill($("textarea", box), text ?? "");
  }
  for (const button of $$("[data-open]", panel)) button.hidden = chat()[button.dataset.open] !== null;
  $("#generation-prompt").checked = chat().generation_prompt;
  $("#continue-final").checked = Boolean(chat().continue_final);
  drawTools();
}

function rearranged(focusIndex, selector) {
  if (chat().messages[focusIndex]) unfolded.add(chat().messages[focusIndex]);
  drawMessages();
  edited();
  const row = list.children[focusIndex];
  const target = row && ($(`${selector}:enabled`, row) ?? $("select", row));
  (target ?? $("#add-message")).focus();
}

function move(index, step, selector) {
  chat().messages.splice(index + step, 0, ...chat().messages.splice(index, 1));
  rearranged(index + step, selector);
}

const ACTIONS = {
  up: (index) => move(index, -1, "[data-do=up]"),
  down: (index) => move(index, 1, "[data-do=down]"),
  fields(index) {
    const message = chat().messages[index];
    if (!asJson.delete(message)) asJson.add(message);
    const row = redraw(index);
    ($(".fields:not([hidden])", row) ?? $(".content", row)).focus();
  },
  unfold(index) {
    const row = unfold(index);
    row.scrollIntoView({ block: "nearest" });
    $("textarea:not([hidden])", row).focus();
  },
  fold(index) {
    unfolded.delete(chat().messages[index]);
    $("[data-do]", redraw(index)).focus();
  },
  remove: (index) =>
    undoable("conversation", `Message ${index + 1} was removed.`, () => {
      chat().messages.splice(index, 1);
      rearranged(Math.min(index, chat().messages.length - 1), "[data-do=remove]");
    }),
};

function addMessage() {
  const { messages } = chat();
  const role = ["user", "tool"].includes(messages.at(-1)?.role) ? "assistant" : "user";
  messages.push({ role, content: "", fields: null, order: [] });
  rearranged(messages.length - 1, ".content");
}

function setBox(name, text) {
  chat()[name] = text;
  drawMessages();
  edited();
  (text === null ? $("#add-message") : document.getElementById(name)).focus();
}

function typed(box) {
  const message = list.contains(box) && chat().messages[indexOf(box)];
  // A reply with calls often has a null content, which typed text replaces.
  const json = message && fieldsOf(message);
  if (box.matches(".content") && json.parsed?.content === null) json.remove(["content"]);
  if (message) message[box.matches(".content") ? "content" : "fields"] = box.value;
  else chat()[box.id] = box.value;
  fit(box);
  edited();
}

/** While a call's ID is typed, the results that name it keep up. */
function leadResults(box) {
  if (!/^\.tool_calls\[\d+\]\.id$/.test(box.dataset.path)) return;
  const { messages } = chat();
  const isShared = fieldsOf(messages[indexOf(box)]).parsed.tool_calls.filter(({ id }) => id === box.value).length > 1;
  const later = messages.slice(indexOf(box) + 1);
  const end = later.findIndex(({ role }) => role === "assistant");
  const results = isShared ? [] : later.slice(0, end < 0 ? undefined : end).filter((each) => fieldsOf(each).parsed?.tool_call_id === box.value);
  box.oninput = () => {
    for (const result of results) {
      fieldsOf(result).put(["tool_call_id"], JSON.stringify(box.value));
      redraw(messages.indexOf(result));
    }
    edited();
  };
}

// The two exclude each other: one opens a new message, and the other leaves the last one open.
function setEnding(generationPrompt, continueFinal) {
  Object.assign(chat(), { generation_prompt: generationPrompt, continue_final: continueFinal });
  $("#generation-prompt").checked = generationPrompt;
  $("#continue-final").checked = continueFinal;
  edited();
}

/** The box that holds the input at `path`, such as messages[2].content. */
export function boxAt(path) {
  const [, top, index, rest] = path.match(/^([^.[]*)(?:\[(\d+)\])?(.*)/s);
  if (top === "messages") {
    const row = list.children[index] && unfold(Number(index));
    const wanted = { ".role": "select", ".content": ".content" }[rest] ?? ".fields";
    return row && (boxFor(row, rest) ?? $(`${wanted}:not([hidden])`, row) ?? $("textarea:not([hidden])", row));
  }
  if (top === "tools") return toolBox(index, rest);
  if (top === "now") return $("#clock").hidden ? $("#fix-clock") : $("#now");
  const name = top !== "documents" && chat().variables ? "variables" : "other";
  return document.getElementById(name);
}

export function startMessages() {
  on(panel, "input", ".content, .fields, textarea[id]", typed);
  on(list, "focusin", "input[data-path]", leadResults);
  on(list, "click", "[data-do]", (button, event) => {
    if (button.dataset.do !== "remove" || !isRepeat(event)) ACTIONS[button.dataset.do](indexOf(button));
  });
  on(list, "change", ".role select", (select) => {
    chat().messages[indexOf(select)].role = select.value;
    $("select", redraw(indexOf(select))).focus();
    edited();
  });
  on(panel, "click", "[data-open]", ({ dataset }) => setBox(dataset.open, STARTERS[dataset.open]));
  on(panel, "click", "[data-close]", ({ dataset }) =>
    undoable("conversation", "The box was removed.", () => setBox(dataset.close, null)),
  );
  $("#add-message").addEventListener("click", addMessage);
  $("#generation-prompt").addEventListener("change", ({ target }) => setEnding(target.checked, false));
  $("#continue-final").addEventListener("change", ({ target }) => setEnding(!target.checked, target.checked));
  listen("facts", () => {
    if (!facts.roles || same(facts.roles, roles)) return;
    roles = facts.roles;
    chat().messages.forEach((message, index) => list.children[index].matches(".folded") || drawRole(list.children[index], message.role));
  });
}
