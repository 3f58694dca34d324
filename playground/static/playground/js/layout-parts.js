// A layout's tools and reasoning: a few choices, with their markers folded away.

import { $, $$, on } from "./dom.js";
import { fillEscaped, readEscaped, tidyEscaped } from "./escapes.js";
import { page } from "./page.js";

const root = $("#layout-parts");
const setAside = {}; // a part that is switched off comes back with its markers

/** The object and the key that a path such as "tools.call.prefix" names. The object may be missing. */
function placeOf(layout, control) {
  const steps = control.dataset.path.split(".");
  const key = steps.pop();
  return [steps.reduce((value, step) => value?.[step], layout), key];
}

/** With the parts last and in the server's order, so that layouts compare as JSON. */
export const inOrder = ({ tools, reasoning, ...rest }) => ({ ...rest, ...(tools && { tools }), ...(reasoning && { reasoning }) });

export function drawParts(layout) {
  for (const control of $$("[data-path]", root)) {
    const [object, key] = placeOf(layout, control);
    if (control.matches("select")) control.value = object?.[key] ?? "";
    else fillEscaped(control, object?.[key] ?? "");
  }
  const { tools, reasoning } = layout;
  const shown = { tools, reasoning, any: tools || reasoning, tags: tools?.calls === "tags", dropped: reasoning?.keep === "current" };
  for (const each of $$("[data-if]", root)) each.hidden = !shown[each.dataset.if];
}

function choose(layout, select) {
  const [part, key] = select.dataset.path.split(".");
  const usual = { ...page.layout_parts[part], ...(part === "tools" && layout.turns.tool && { results: "tool" }) };
  if (select.value) layout[part] = { ...structuredClone(layout[part] ?? setAside[part] ?? usual), [key]: select.value };
  else {
    setAside[part] = layout[part];
    delete layout[part];
  }
}

/** `update(change)` edits the layout, and `redraw` shows all of it again. */
export function startParts(update, redraw) {
  on(root, "change", "select", (select) => {
    update((next) => choose(next, select));
    redraw();
  });
  on(root, "input", "textarea", (box) => {
    tidyEscaped(box);
    update((next) => {
      const [object, key] = placeOf(next, box);
      object[key] = readEscaped(box);
    });
  });
}
