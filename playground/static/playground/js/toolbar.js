// The bar above the cards: pickers, Discard, Share, Export and Save.

import { $, $$, closeMenu, element, on } from "./dom.js";
import { openSource } from "./editor.js";
import { facts } from "./preview.js";
import { ask } from "./server.js";
import { handOver, isEdited, listen, page, replace, state } from "./state.js";
import { undoable } from "./undo.js";

const saveMenu = $("#save");
const saveButton = $("form button", saveMenu);

function draw() {
  $("#edited").hidden = !isEdited();
  saveButton.disabled = !isEdited();
  $("#save-help").textContent = isEdited()
    ? `v${page.version} stays as it is, and no label moves.`
    : `The template has not changed since v${page.version}. The conversation is not part of a version.`;
}

function showFailure(menu, error) {
  Object.assign($(".field-error", menu), { hidden: !error, textContent: error?.message ?? "" });
}

async function save(_, event) {
  event.preventDefault();
  // An edit made while the request is out would be in no version, and gone with the page.
  const frozen = [$(".columns"), $("#edited")];
  for (const part of frozen) part.inert = true;
  Object.assign(saveButton, { disabled: true, textContent: "Saving…" });
  try {
    const version = await ask("save", { edits: state.edits, message: $("#save-message").value });
    handOver(version.version, version.digest);
    location.assign(version.url);
  } catch (error) {
    showFailure(saveMenu, error);
    for (const part of frozen) part.inert = false;
    Object.assign(saveButton, { disabled: false, textContent: "Save" });
  }
}

async function share(menu) {
  const field = $("#share-url");
  field.value = "";
  showFailure(menu, null);
  try {
    const input = { ...state.input, now: state.input.now || (facts.now ?? "") };
    field.value = new URL((await ask("share", { ...state, input })).url, location.href);
    field.select();
  } catch (error) {
    showFailure(menu, error);
  }
}

function exportSource(button) {
  const { name, text } = openSource();
  const href = URL.createObjectURL(new Blob([text], { type: "text/plain" }));
  element("a", { href, download: `${name === "default" ? "chat_template" : name}.jinja` }).click();
  closeMenu(button);
}

function filterTemplates(search) {
  const wanted = search.value.trim().toLowerCase();
  for (const link of $$("#template-picker [data-name]")) link.hidden = !link.textContent.includes(wanted);
}

export function startToolbar() {
  // The address names the version, so that a reload finds its edits even after somebody else saves.
  if (!page.shared) history.replaceState(null, "", page.url);
  on(document, "input", "#template-picker input", filterTemplates);
  on(document, "click", "#discard", () => undoable("edits", "The edits were discarded.", () => replace("edits", {})));
  on(document, "click", "#export-source", exportSource);
  on(document, "click", "#dismiss-saved", () => $("#saved").remove());
  on(saveMenu, "submit", "form", save);
  saveMenu.addEventListener("toggle", () => showFailure(saveMenu, null));
  $("#share").addEventListener("toggle", ({ target }) => target.open && share(target));
  addEventListener("keydown", (event) => {
    if (event.key !== "s" || !(event.ctrlKey || event.metaKey)) return;
    event.preventDefault();
    saveMenu.open = true;
  });
  listen("changed", draw);
  draw();
}
