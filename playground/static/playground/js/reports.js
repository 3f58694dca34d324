// Keeps the findings and the diff in step with the template. They are slow, so they have requests of their own.

import { element } from "./dom.js";
import { ask } from "./server.js";
import { listen, state } from "./state.js";

export const PAUSE_MS = 400; // longer than the usual gap between two keys
const RETRY_MS = 1000;

const reports = [];
let epoch = 0; // counts the times that every answer went out of date though the edits stayed
let timer = null;
let asking = false;

const subject = () => `${epoch} ${JSON.stringify(state.edits)}`;
const isDue = (report) => report.wanted() && report.answered !== subject();

function markStale() {
  for (const report of reports) report.stale(report.answered !== subject());
}

function schedule(delay = PAUSE_MS) {
  clearTimeout(timer);
  timer = setTimeout(askNext, delay);
}

// One request is out at a time, so replies cannot cross, and a page never has two checks running.
async function askNext() {
  const report = reports.find(isDue);
  if (asking || !report) return;
  const asked = subject();
  asking = true;
  const answer = await ask(report.action, { edits: state.edits }, { quiet: true }).catch((error) => ({ error }));
  asking = false;
  if (asked !== subject()) return schedule();
  if (answer.busy || answer.error?.passing) return schedule(RETRY_MS);
  report.answered = asked;
  report.draw(answer);
  markStale();
  schedule(0);
}

/** Calls `draw(answer)` with each up-to-date answer of `action`, and `stale(true)` while there is none. */
export function keepInStep(report) {
  reports.push({ wanted: () => true, ...report });
}

export function askAgain() {
  epoch += 1;
  markStale();
  schedule(0);
}

/** What stands in for a report that failed. */
export function failureNote(text) {
  const retry = element("button", { className: "link", onclick: askAgain }, "Try again");
  return element("p", { className: "card-body muted" }, `${text} `, retry);
}

export function startReports() {
  listen("changed", (part) => {
    if (part === "input") return;
    clearTimeout(timer);
    markStale();
  });
  // The token view goes first.
  listen("facts", () => schedule(reports.some((report) => isDue(report) && report.answered) ? PAUSE_MS : 0));
  listen("cases-changed", askAgain);
  markStale();
}
