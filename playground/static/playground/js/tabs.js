// A row of tabs, with arrow keys.

import { $$, on } from "./dom.js";

/** Calls `choose(value)` when a tab is picked. Returns the function that shows a tab and its panel. */
export function tabs(list, choose) {
  const buttons = $$("[role=tab]", list);
  on(list, "click", "[role=tab]", (tab) => choose(tab.value));
  on(list, "keydown", "[role=tab]", (tab, event) => {
    const step = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
    if (!step) return;
    const next = buttons.at((buttons.indexOf(tab) + step) % buttons.length);
    next.focus();
    choose(next.value);
  });
  const panelOf = (tab) => document.getElementById(tab.getAttribute("aria-controls"));
  return (value) => {
    const chosen = buttons.find((tab) => tab.value === value);
    for (const tab of buttons) {
      tab.ariaSelected = String(tab === chosen);
      tab.tabIndex = tab === chosen ? 0 : -1;
      panelOf(tab).hidden = panelOf(tab) !== panelOf(chosen);
    }
  };
}
