// The Compare view: this conversation on up to four templates.

import { $, element, on } from "./dom.js";
import { fillWindow } from "./panes.js";
import { openInput } from "./preview.js";
import { ask } from "./server.js";
import { listen, setDisplay, state } from "./state.js";

const MOST_OTHERS = 3;
const RETRY_MS = 1000;
const table = $("#beside-table");
const form = $("#beside form");
let latest = 0;
let opened = ""; // the row that is shown whole

const names = () => state.display.beside ?? [];

async function refresh() {
  const mine = ++latest;
  form.hidden = names().length >= MOST_OTHERS;
  if (state.display.view !== "beside") return;
  table.ariaBusy = "true";
  const answer = await ask("beside", { ...openInput(), following: { owner: opened } }, { quiet: true }).catch((error) => ({ error }));
  if (mine !== latest) return;
  if (answer.error?.passing) return setTimeout(refresh, RETRY_MS);
  if (answer.error) table.replaceChildren(element("p", { className: "card-body muted" }, answer.error.message));
  else table.innerHTML = answer.html;
  table.ariaBusy = "false";
}

export function startBeside() {
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    const name = form.elements.name.value.trim();
    if (!name) return;
    if (!names().length) fillWindow("tokens");
    form.reset();
    setDisplay({ beside: [...names(), name].slice(0, MOST_OTHERS) });
  });
  on(table, "click", "[data-remove]", ({ dataset }) => setDisplay({ beside: names().toSpliced(Number(dataset.remove), 1) }));
  on(table, "click", "[data-whole]", async ({ dataset }) => {
    opened = dataset.whole;
    await refresh();
    $("tr.whole", table)?.scrollIntoView({ block: "nearest" });
  });
  listen("changed", () => state.display.view === "beside" && (table.ariaBusy = "true"));
  listen("facts", refresh);
}
