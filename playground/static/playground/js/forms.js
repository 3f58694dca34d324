// What is typed in a form that has a `data-kind`, kept as drafts of that kind until it is sent.

import { $, $$ } from "./dom.js";
import { markSent } from "./open-drafts.js";
import { changed, listen, state } from "./state.js";

const fieldsOf = (form) => $$("textarea, input:not([type])", form);

function typed(form) {
  // The name of a new label is hidden once another label is chosen, and must not bring that choice back.
  const filled = fieldsOf(form).filter((field) => field.value && (field.name !== "new_label" || $("[data-new]:checked", form)));
  state.forms[form.dataset.kind] = Object.fromEntries(filled.map((field) => [field.name, field.value]));
  changed("forms");
}

function draw(form) {
  const texts = state.forms[form.dataset.kind];
  for (const field of fieldsOf(form)) field.value = texts[field.name] ?? "";
  if (texts.new_label) $("[data-new]", form).selected = true;
}

export function sent(form) {
  state.forms[form.dataset.kind] = {};
  markSent(form.dataset.kind);
}

export function startForms() {
  for (const form of $$("form[data-kind]")) {
    draw(form);
    form.addEventListener("input", () => typed(form));
    listen("replaced:forms", (kind) => {
      if (kind !== form.dataset.kind) return;
      draw(form);
      // After the click that chose the draft, which closes every menu that it is outside of.
      setTimeout(() => form.closest("details")?.setAttribute("open", ""));
    });
  }
}
