// The template's cases: saving the conversation as one, and their list in the Examples menu.

import { $, closeMenu, isRepeat, on, oneAtATime, showFailure } from "./dom.js";
import { sent } from "./forms.js";
import { page, query } from "./page.js";
import { ask } from "./server.js";
import { isEdited, listen, state, tell } from "./state.js";
import { say } from "./undo.js";
import { visit } from "./visits.js";

const list = $("#cases");
const saveMenu = $("#save-case");
let revision = page.cases_revision;

function drawList(answer) {
  if (answer.revision < revision) return;
  const focused = list.contains(document.activeElement) && document.activeElement.closest("li").dataset.case;
  list.innerHTML = answer.html;
  if (focused) ($(`[data-case="${focused}"] button`, list) ?? $("#examples summary")).focus();
  if (answer.revision !== revision) tell("cases-changed");
  revision = answer.revision;
}

async function load(id) {
  visit({ kind: "case", ...(await ask("load_case", { case: { id } })) });
}

async function setPin(id, pin, text) {
  drawList(await ask("pin_case", { case: { id, pin } }));
  say(text);
}

const ACTIONS = {
  load(id) {
    closeMenu(list);
    return load(id);
  },
  pin: (id, name) => setPin(id, true, `“${name}” is pinned to the IDs of v${page.version}${isEdited() ? ", without your edits" : ""}.`),
  unpin: (id, name) => setPin(id, false, `“${name}” is no longer pinned.`),
  async delete(id, name) {
    if (!confirm(`Delete the case “${name}” for everybody?`)) return;
    drawList(await ask("delete_case", { case: { id } }));
    say(`“${name}” was deleted.`);
  },
};

const save = oneAtATime(async (form) => {
  try {
    const answer = await ask("save_case", { ...state, case: { name: $("#case-name").value, pin: $("#case-pin").checked } });
    drawList(answer);
    sent(form);
    form.reset();
    closeMenu(form);
    say(`Saved the case “${answer.name}”. It is under Examples.`);
  } catch (error) {
    showFailure(saveMenu, error);
  }
});

// Somebody else may have changed them.
async function catchUp() {
  const answer = await ask("cases", {}, { quiet: true }).catch(() => null);
  if (answer?.revision > revision) drawList(answer);
}

function draw() {
  saveMenu.hidden = !page.may_save || ["raw", "ids"].includes(state.input.tab);
  $("#pin-unedited").hidden = !isEdited();
}

export function startCases() {
  if (page.local) return;
  const sayWhy = (error) => say(error.message);
  on(list, "click", "[data-do]", (button, event) => {
    if (isRepeat(event)) return;
    const { case: id, name } = button.closest("li").dataset;
    ACTIONS[button.dataset.do](id, name).catch(sayWhy);
  });
  on(saveMenu, "submit", "form", (form, event) => {
    event.preventDefault();
    save(form);
  });
  saveMenu.addEventListener("toggle", () => showFailure(saveMenu, null));
  $("#examples").addEventListener("toggle", ({ target }) => target.open && catchUp());
  listen("changed", draw);
  draw();
  if (query.has("case")) load(query.get("case")).catch(sayWhy);
}
