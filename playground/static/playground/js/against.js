// The diff over all probes and cases, in the view Against production. The part above it comes with the preview.

import { $, $$, element } from "./dom.js";
import { markFault } from "./editor.js";
import { askAgain, keepInStep } from "./reports.js";
import { listen, state } from "./state.js";
import { visitProbe } from "./visits.js";

const panel = $("#comparison");
let production; // the version that the last preview compared with

function drawFailure({ message }) {
  const retry = element("button", { className: "link", onclick: askAgain }, "Try again");
  panel.replaceChildren(element("p", { className: "card-body muted" }, `Probes and cases were not compared. ${message} `, retry));
}

function exampleButton({ probe, input, line }, title) {
  const onclick = () => {
    visitProbe(probe, input);
    markFault(line);
  };
  return element("button", { className: "link", title, onclick }, probe);
}

function draw({ error, html, examples }) {
  if (error) return drawFailure(error);
  panel.innerHTML = html;
  $$(".example-name", panel).forEach((name, index) => name.replaceWith(exampleButton(examples[index], name.title)));
}

export function startAgainst() {
  keepInStep({
    action: "comparison",
    wanted: () => state.display.view === "against",
    stale: (isStale) => (panel.ariaBusy = String(isStale)),
    draw,
  });
  listen("facts", (facts) => {
    if (facts.production === undefined) return;
    if (production !== undefined && production !== facts.production) askAgain();
    production = facts.production;
  });
}
