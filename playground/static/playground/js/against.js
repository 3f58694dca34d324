// The diff over all probes and cases, in the view Against production. The part above it comes with the preview.

import { $, element, on } from "./dom.js";
import { markFault } from "./editor.js";
import { askAgain, keepInStep } from "./reports.js";
import { listen, state } from "./state.js";
import { visitProbe } from "./visits.js";

const panel = $("#comparison");
let examples = []; // one for each group
let production; // the version that the last preview compared with

function draw(answer) {
  examples = answer.examples;
  if (!answer.error) return void (panel.innerHTML = answer.html);
  const retry = element("button", { className: "link", onclick: askAgain }, "Try again");
  panel.replaceChildren(element("p", { className: "card-body muted" }, `Probes and cases were not compared. ${answer.error.message} `, retry));
}

function showExample({ dataset }) {
  const { probe, input, line } = examples[dataset.group];
  visitProbe(probe, input);
  markFault(line);
}

export function startAgainst() {
  keepInStep({
    action: "comparison",
    wanted: () => state.display.view === "against",
    stale: (isStale) => (panel.ariaBusy = String(isStale)),
    draw,
  });
  on(panel, "click", "[data-group]", showExample);
  listen("facts", (facts) => {
    if (facts.production === undefined) return;
    if (production !== undefined && production !== facts.production) askAgain();
    production = facts.production;
  });
}
