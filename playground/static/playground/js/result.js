// The controls around the token view, and the links in errors and notes.

import { followInto } from "./carets.js";
import { goToInput } from "./conversation.js";
import { $, $$, on } from "./dom.js";
import { openInput } from "./preview.js";
import { ask } from "./server.js";
import { changed, listen, setDisplay, state } from "./state.js";
import { tabs } from "./tabs.js";
import { goToLine } from "./template.js";
import { say } from "./undo.js";

const COPIES = { tokens: "Copy the prompt", ids: "Copy the IDs", text: "Copy the text", mask: "Copy the mask", against: "Copy the prompt", beside: "Copy the prompt" };
const panel = $("#result");
const showTab = tabs($("#view-tabs"), (view) => setDisplay({ view }));
let shown = null; // the facts of the view on screen

function draw() {
  const { view, decode, unprotected } = state.display;
  showTab(view);
  $("#decode").hidden = view !== "text";
  $("#legend").hidden = view === "text" || view === "mask";
  $("#mask-legend").hidden = view !== "mask";
  $("#mask-summary").hidden = view !== "mask" || shown?.view !== "mask";
  for (const radio of $$("#decode input")) radio.checked = radio.value === decode;
  $("#unprotected").checked = unprotected;
  $("#protection").hidden = ["raw", "ids"].includes(state.input.tab);
  Object.assign($("#copy"), { title: COPIES[view], disabled: !shown });
}

async function copy(button) {
  const whole = shown.is_long ? await ask("prompt", openInput()).catch((error) => void say(error.message)) : shown;
  if (!whole) return;
  const list = (numbers) => JSON.stringify(numbers)?.replaceAll(",", ", ");
  const texts = { tokens: whole.text, ids: list(whole.ids), text: whole.decoded, mask: list(whole.mask) };
  window.rolecall.copy(texts[state.display.view] ?? whole.text, button);
}

export function startResult() {
  on(panel, "change", "#decode input", (radio) => setDisplay({ decode: radio.value }));
  on(panel, "change", "#unprotected", (box) => setDisplay({ unprotected: box.checked }));
  on(panel, "click", "#copy", copy);
  on(panel, "click", "button[data-line]", ({ dataset }) => goToLine(Number(dataset.line)));
  on(panel, "click", "button[data-path]", ({ dataset }) => ("spelled" in dataset ? followInto(dataset.path, { owner: dataset.path, spelled: true }) : goToInput(dataset.path)));
  on(panel, "click", "button[data-switch]", ({ dataset }) => {
    state.input[dataset.switch] = !state.input[dataset.switch];
    changed("input", { edited: false });
  });
  listen("changed", draw);
  listen("shown", (facts) => {
    shown = facts;
    if (!["against", "beside"].includes(facts.view)) $("#output").dataset.view = facts.view;
    draw();
  });
  draw();
}
