// The Conversation card: its tabs, the examples and the clock.

import { $, $$, closeMenu, fill, fit, on, reveal } from "./dom.js";
import { boxAt, drawMessages } from "./messages.js";
import { page, same } from "./page.js";
import { uncover } from "./panes.js";
import { facts } from "./preview.js";
import { ask } from "./server.js";
import { changed, listen, replace, state, tell } from "./state.js";
import { tabs } from "./tabs.js";
import { undoable } from "./undo.js";
import { visitExample } from "./visits.js";

const card = $("#conversation");
const unconverted = $("#unconverted");
const showTab = tabs($("#input-tabs"), openTab);
let wanted = null; // the tab picked last, which may still be waiting for its conversion

function draw() {
  const { input } = state;
  showTab(input.tab);
  for (const box of $$("[data-input]", card)) fill(box, input[box.dataset.input]);
  $("#add-special-tokens").checked = input.add_special_tokens;
  $("#clock").hidden = !input.now || ["raw", "ids"].includes(input.tab);
  $("#fix-clock").hidden = Boolean(input.now);
  $("#now").value = input.now.slice(0, 19);
  unconverted.hidden = true;
  tell("rows-drawn");
}

function showUnconverted(reason, mayDrop) {
  $("span", unconverted).textContent = reason;
  $("button", unconverted).hidden = !mayDrop;
  unconverted.hidden = false;
}

/** Brings the Messages or the JSON tab up to date with the other, even if that is typed in meanwhile. */
async function catchUp() {
  const { behind, as_written } = state.input;
  const source = () => (behind === "json" ? { chat: state.input.chat } : { body: state.input.body });
  const sent = structuredClone(source());
  const converted = await ask("convert", { input: { behind, as_written, ...sent } });
  if (state.input.behind !== behind) return;
  if (!same(sent, source())) return catchUp();
  Object.assign(state.input, converted, { behind: null });
  changed("input", { edited: false });
  drawMessages();
}

export async function openTab(tab) {
  wanted = tab;
  try {
    if (state.input.behind === tab) await catchUp();
  } catch (error) {
    if (wanted !== tab) return;
    return showUnconverted(`${error.message} The other tab opens once this one can be read.`, error.refused && tab === "messages");
  }
  if (wanted !== tab) return;
  state.input.tab = tab;
  draw();
  changed("input");
}

function setInput(values) {
  Object.assign(state.input, values);
  draw();
  changed("input");
}

function typed(box) {
  state.input[box.dataset.input] = box.value;
  if (box.dataset.input === "body") state.input.behind = "messages";
  unconverted.hidden = true;
  fit(box);
  changed("input");
}

function loadExample(button) {
  closeMenu(button);
  visitExample(button.value, page.examples[button.value]);
}

async function fillFromConversation({ dataset }) {
  const tab = state.input.behind === "messages" ? "json" : "messages";
  try {
    const prompt = await ask("prompt", { ...state, input: { ...state.input, tab } });
    const text = dataset.fill === "raw" ? prompt.text : prompt.ids.join(", ");
    undoable(dataset.fill, "Filled from the conversation.", () => replace(dataset.fill, { [dataset.fill]: text }));
  } catch (error) {
    showUnconverted(error.message, false);
  }
}

/** Puts the caret in the part of the input at `path`, and gives its box. */
export async function goToInput(path) {
  if (state.input.tab !== "messages") await openTab("messages");
  const box = boxAt(path);
  if (!box) return;
  uncover(box);
  box.dataset.fromToken = "true";
  reveal(box);
  delete box.dataset.fromToken;
  return box;
}

export function startConversation() {
  on(card, "input", "[data-input]", typed);
  // What is pasted over a whole probe is a request of one's own.
  on(card, "beforeinput", "#body", (box) => {
    if (box.selectionEnd - box.selectionStart === box.value.length) state.input.as_written = false;
  });
  on(card, "click", "#probes button", loadExample);
  on(card, "click", "[data-fill]", fillFromConversation);
  on(card, "change", "#add-special-tokens", (box) => setInput({ add_special_tokens: box.checked }));
  on(card, "click", "#fix-clock", () => {
    setInput({ now: (facts.now ?? new Date().toISOString()).slice(0, 19) });
    $("#now").focus();
  });
  on(card, "click", "#free-clock", () => setInput({ now: "" }));
  on(card, "input", "#now", (box) => {
    state.input.now = box.value || state.input.now;
    changed("input");
  });
  on(unconverted, "click", "button", () =>
    undoable("conversation", "The edits to the JSON were dropped.", () => setInput({ tab: "messages", behind: "json" })),
  );
  const drawAll = () => {
    draw();
    drawMessages();
  };
  listen("replaced:input", drawAll);
  drawAll();
}
