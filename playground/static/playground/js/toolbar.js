// The bar above the cards: pickers, Discard, Share and Export.

import { $, $$, closeMenu, element, on, showFailure } from "./dom.js";
import { isUncompiled, openSource } from "./editor.js";
import { page, same } from "./page.js";
import { facts } from "./preview.js";
import { ask } from "./server.js";
import { isEdited, listen, replace, state } from "./state.js";
import { say, undoable } from "./undo.js";

const draw = () => ($("#edited").hidden = !isEdited());

let shared = null; // the last state that was shared, and the promise of its link

/** Opening the menu again gives the same link, until something changes. */
function linkTo(body) {
  if (!same(shared?.body, body)) shared = { body: structuredClone(body), answer: ask("share", body) };
  return shared.answer;
}

async function share(menu) {
  const field = $("#share-url");
  field.value = "";
  showFailure(menu, null);
  const answer = linkTo({ ...state, input: { ...state.input, now: state.input.now || (facts.now ?? "") } });
  const { url, error } = await answer.catch((failure) => ({ error: failure }));
  if (answer !== shared?.answer) return;
  if (error) {
    shared = null;
    return showFailure(menu, error);
  }
  field.value = new URL(url, location.href);
  field.select();
}

const download = (name, text) => element("a", { href: URL.createObjectURL(new Blob([text])), download: name }).click();

function exportSource(button) {
  const { name, text } = openSource();
  closeMenu(button);
  if (isUncompiled()) return say("Nothing was exported, because the site has not turned this layout into Jinja yet.");
  if (!text) return say("There is no source to export.");
  download(`${name === "default" ? "chat_template" : name}.jinja`, text);
}

async function exportBundle(button) {
  closeMenu(button);
  await ask("bundle", { edits: state.edits }).then(({ text }) => download("bundle.json", text), ({ message }) => say(message));
}

function filterTemplates(search) {
  const wanted = search.value.trim().toLowerCase();
  for (const link of $$("#template-picker [data-name]")) link.hidden = !link.textContent.includes(wanted);
}

export function startToolbar() {
  if (!page.shared) history.replaceState(null, "", page.url);
  on(document, "input", "#template-picker input", filterTemplates);
  on(document, "click", "#discard", () => undoable("edits", "The edits were discarded.", () => replace("edits", {})));
  on(document, "click", "#export-source", exportSource);
  on(document, "click", "#export-bundle", exportBundle);
  on(document, "click", "#dismiss-saved", () => $("#saved").remove());
  $("#share")?.addEventListener("toggle", ({ target }) => target.open && share(target));
  listen("changed", draw);
  draw();
}
