// What comes after the tokens: the count of each message and tool, the total, how often each line ran, and the kept prefix.

import { overflows, scrollToToken, tokensIn } from "./chunks.js";
import { $, $$, element, on, placeOf } from "./dom.js";
import { showRuns } from "./editor.js";
import { follow } from "./following.js";
import { page } from "./page.js";
import { facts, openInput } from "./preview.js";
import { PAUSE_MS } from "./reports.js";
import { ask } from "./server.js";
import { listen, setDisplay, state } from "./state.js";

const RETRY_MS = 1000;
const LONG_PAUSE_MS = 1000; // a long prompt's outline slows a keystroke, so it also waits out the gap between two words
const GROUPS = { tool: "results", assistant: "replies", user: "user", system: "system", developer: "system" };
const card = $("#conversation");
const total = $("#total");
let outline = null; // see outline.py
let revision = 0; // counts changes to the state
let answered = null;
let isAsking = false;
let timer = null;

const number = (value) => value.toLocaleString("en");
const sum = (values) => values.reduce((a, b) => a + b, 0);
const countOf = (owner) => sum(Object.entries(outline.counts).flatMap(([key, count]) => (key === owner || key.startsWith(`${owner}[`) ? count : [])));

function drawCounts() {
  const most = outline && Math.max(...Object.values(outline.counts));
  for (const button of $$("[data-count]", card)) {
    const owner = button.dataset.count;
    const count = outline && (outline.counts[owner] ?? (owner === "tools" ? countOf(owner) : 0));
    const spelled = outline?.spelled[owner];
    const pill = spelled ? [element("span", { className: "pill warn" }, `spells ${spelled}`), " "] : [];
    if (button.dataset.shown !== `${count} ${spelled}`) button.replaceChildren(...pill, outline ? number(count) : "");
    button.dataset.shown = `${count} ${spelled}`;
    button.hidden = !outline;
    button.title = `Show the tokens of ${placeOf(owner)}`;
    button.closest("[data-row]").style.setProperty("--share", outline ? count / most : 0);
  }
}

function groupOf(owner) {
  const [, kind, index] = owner.match(/^(\w+)(?:\[(\d+))?/);
  return kind === "messages" ? (GROUPS[outline.roles[index]] ?? "other") : kind;
}

function drawTotal() {
  total.hidden = !outline || state.input.tab !== "messages";
  if (!outline) return;
  const limit = state.display.context ?? page.context;
  const groups = {};
  for (const [owner, count] of Object.entries(outline.counts)) groups[groupOf(owner)] = (groups[groupOf(owner)] ?? 0) + count;
  const largest = Object.entries(groups).sort((a, b) => b[1] - a[1]).slice(0, 2);
  const [first, second] = Object.keys(outline.counts).filter((owner) => owner.startsWith("tools[")).sort((a, b) => outline.counts[b] - outline.counts[a]);
  const costliest = outline.counts[first] > outline.counts[second] && first;
  $("strong", total).textContent = number(outline.total);
  if (document.activeElement !== $("input", total)) $("input", total).value = limit ?? "";
  total.classList.toggle("over", Boolean(limit) && outline.total > limit);
  $("#shares").textContent = largest.map(([name, count]) => `${name} ${Math.round((100 * count) / outline.total)}%`).join(" · ");
  const parts = Object.entries(groups).map(([name, count]) => {
    const part = element("span", { className: `share-${name}`, title: `${name}: ${number(count)}` });
    part.style.width = `${(100 * count) / Math.max(limit ?? 0, outline.total)}%`;
    return part;
  });
  $(".meter", total).replaceChildren(...parts);
  for (const row of $$("#tool-list [data-row]")) row.classList.toggle("costliest", $("[data-count]", row).dataset.count === costliest);
  const name = $("#tool-list .costliest code")?.textContent;
  $("#costliest").textContent = name ? `costliest: ${name}` : "";
}

function drawPrefix() {
  const { kept = null, total: count } = outline ?? {};
  const isLost = kept !== null && kept < count;
  for (const token of $$("#output [data-cut]")) delete token.dataset.cut;
  Object.assign($("#prefix"), { hidden: !isLost, textContent: isLost ? `Next turn’s cache keeps ${number(kept)} of ${number(count)}` : "" });
  if (isLost) for (const token of tokensIn([[kept, kept + 1]])) token.dataset.cut = "";
}

function draw() {
  drawCounts();
  drawTotal();
  drawPrefix();
  showRuns(outline?.runs ?? {});
  $("#late-notes").innerHTML = outline?.notes ?? "";
}

function schedule(delay = facts.is_long ? LONG_PAUSE_MS : PAUSE_MS) {
  clearTimeout(timer);
  timer = setTimeout(refresh, delay);
}

async function refresh() {
  if (isAsking || answered === revision) return;
  const asked = revision;
  const hasOutline = !facts.error && ["messages", "json"].includes(state.input.tab);
  isAsking = true;
  const answer = hasOutline ? await ask("details", openInput(), { quiet: true }).catch((error) => ({ error })) : { error: {} };
  isAsking = false;
  if (asked !== revision) return $("#result").ariaBusy === "true" || schedule();
  if (answer.error?.passing) return schedule(RETRY_MS);
  answered = asked;
  outline = answer.error ? null : answer;
  card.ariaBusy = "false";
  draw();
}

export function startOutline() {
  on(card, "click", "[data-count]", ({ dataset }, event) => {
    event.preventDefault();
    follow({ owner: dataset.count === "tools" ? "tools[0]" : dataset.count, spelled: event.target.matches(".pill") }, { title: placeOf(dataset.count) });
  });
  // In a long prompt, what is typed would otherwise be out of sight.
  on(card, "focusin", ".message-body :is(textarea, input)", (box) => {
    const first = outline?.firsts[$("[data-count]", box.closest("[data-row]") ?? box)?.dataset.count];
    if (overflows() && first !== undefined && !box.dataset.fromToken) scrollToToken(first);
  });
  on(total, "change", "input", (box) => setDisplay({ context: box.valueAsNumber >= 1 ? Math.trunc(box.valueAsNumber) : null }));
  $("#prefix").addEventListener("click", () => scrollToToken(outline.kept));
  listen("changed", () => {
    clearTimeout(timer);
    revision += 1;
    card.ariaBusy = "true";
  });
  listen("facts", () => (answered === null ? schedule(0) : schedule()));
  listen("shown", drawPrefix);
  listen("rows-drawn", () => {
    drawCounts();
    drawTotal();
  });
}
