// Picking a token by searching the vocabulary. htmx fetches the matches.

import { $, $$, closeMenu, on } from "./dom.js";

export function tokenPicker(menu, pick) {
  const search = $("input", menu);
  let entered = false; // Enter was pressed before the matches for the typed text came

  on(menu, "click", ".matches button", (button) => {
    closeMenu(button);
    search.value = "";
    pick(Number(button.value), JSON.parse(button.dataset.text));
  });
  on(menu, "keydown", "input, .matches button", (focused, event) => {
    const order = [search, ...$$(".matches button", menu)];
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (step) order[order.indexOf(focused) + step]?.focus();
    else if (event.key !== "Enter" || focused !== search) return;
    else if (search.matches(".htmx-request")) entered = true;
    else order[1]?.click();
    event.preventDefault();
  });
  menu.addEventListener("htmx:afterSwap", ({ detail }) => {
    if (detail.requestConfig.parameters.q !== search.value) return;
    if (entered) $(".matches button", menu)?.click();
    entered = false;
  });
}
