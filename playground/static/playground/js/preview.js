// Keeps the token view in step with the state, over htmx.

import { firstOnScreen, lacksTokens, swapChunks } from "./chunks.js";
import { $, element } from "./dom.js";
import { copyOf, page, same } from "./page.js";
import { BUSY, TIMEOUT_MS, headers, showTrouble, xhrStatus } from "./server.js";
import { listen, state, tell } from "./state.js";

const PATIENCE_MS = 1000;
const MOST_OUT = 2; // a template that hangs holds one of the server's few processes for each request
const CROWDED_MS = 40;
const RETRY_MS = 3000;

const requests = $("#requests");
const panel = $("#result");
let revision = 0; // counts changes to the state
let flight = null; // the one request whose reply is wanted
let scrolledAt = null; // the last revision that only scrolling made
let sentInput = {};
let timer = null;
let mark = null; // the characters of the prompt whose tokens are marked

/** What the server said of the latest state: see Preview.facts. */
export let facts = {};

/** The state without the input tabs that are not open. */
export function openInput() {
  const { chat, body, raw, ids, ...options } = state.input;
  const open = { messages: { chat }, json: { body }, raw: { raw }, ids: { ids } }[options.tab];
  return { ...state, input: { ...options, ...open } };
}

/** A blob is sent without holding up the page, so the input's is kept while one scrolls or edits the template. */
function request() {
  const { input, ...rest } = openInput();
  if (!same(input, sentInput.value)) sentInput = { value: copyOf(input), blob: new Blob([new TextEncoder().encode(JSON.stringify(input))]) };
  const keys = [...$("#output").children].map((chunk) => chunk.dataset.key);
  return new Blob(['{"input":', sentInput.blob, ",", JSON.stringify({ ...rest, on_screen: keys, near: firstOnScreen(), mark }).slice(1)]);
}

htmx.defineExtension("playground", {
  encodeParameters: request,
  isInlineSwap: () => false,
  // Tokens hold nothing for htmx to process.
  handleSwap: (style, _, fragment) => style === "chunks" && (swapChunks(fragment) ?? []),
});

// One reply is awaited at a time, so replies cannot cross. A slow one is abandoned for the next.
// Each request has an element of its own, because htmx would queue it behind that element's last.
function send() {
  const patience = flight ? flight.sent + PATIENCE_MS - performance.now() : 0;
  if (patience > 0) return schedule(patience);
  if (requests.children.length >= MOST_OUT) return schedule(CROWDED_MS);
  const source = requests.appendChild(element("span"));
  // A failure is shown by finish().
  htmx.ajax("POST", page.urls.preview, { source }).catch(() => {});
}

function schedule(delay) {
  clearTimeout(timer);
  timer = setTimeout(send, delay);
}

/** Asks for the tokens that have been scrolled to. Those that are on their way may be the right ones. */
function scrolled() {
  if (panel.ariaBusy === "true" || facts.error || !lacksTokens()) return;
  refresh();
  scrolledAt = revision;
}

function refresh() {
  const own = (revision += 1);
  panel.ariaBusy = "true";
  clearTimeout(timer);
  // Not by a timer, which would wait for the next frame.
  queueMicrotask(() => own === revision && send());
}

/** Marks these characters' tokens, until the prompt may have changed. */
export function markSpan(span) {
  mark = span;
  refresh();
}

function finish(xhr) {
  if (xhr !== flight?.xhr) return;
  const latest = flight.revision === revision;
  const isScrolled = flight.revision === scrolledAt;
  const status = xhrStatus(xhr);
  flight = null;
  if (status === BUSY) {
    showTrouble(status);
    return schedule(PATIENCE_MS);
  }
  if (status === 200) {
    showTrouble();
    facts = { ...JSON.parse($("#facts").textContent), isScrolled };
    if (!facts.error) tell("shown", facts);
    if (latest && !isScrolled) tell("facts", facts);
  } else if (showTrouble(status) !== "failed" && latest) schedule(RETRY_MS);
  panel.classList.toggle("stale", status !== 200 || Boolean(facts.error));
  if (!latest) return schedule(0);
  panel.ariaBusy = "false";
  if (status === 200) scrolled();
}

export function startPreview() {
  requests.addEventListener("htmx:configRequest", ({ detail }) => {
    Object.assign(detail.headers, headers());
    detail.timeout = TIMEOUT_MS;
  });
  requests.addEventListener("htmx:beforeSend", ({ target, detail: { xhr } }) => {
    flight = { xhr, revision, sent: performance.now() };
    xhr.addEventListener("loadend", () => {
      target.remove();
      finish(xhr);
    });
  });
  panel.addEventListener("htmx:beforeSwap", ({ detail }) => {
    detail.shouldSwap &&= detail.xhr === flight?.xhr;
  });
  listen("changed", (part) => {
    if (part !== "display") mark = null;
    refresh();
  });
  $("#output").addEventListener("scroll", scrolled, { passive: true });
  listen("resized", scrolled);
  $("#retry").addEventListener("click", refresh);
  refresh();
}
