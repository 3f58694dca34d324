// The page's state (see state.py). What is typed into it is kept as drafts: see open-drafts.js.

import { KINDS } from "./draft-kinds.js";
import { inThisTab, leave, markSent, open, rewrite, tabKey, usual, write } from "./open-drafts.js";
import { base, baseOf, copyOf, page, same, saved } from "./page.js";
import { allTabs, thisTab } from "./storage.js";

// Which tabs and views are open is no draft: a new browser tab takes that of any other.
const recall = (name) => inThisTab(name) ?? (page.shared ? null : allTabs.read(name));

function remember(name, value) {
  thisTab.write(tabKey(name), value);
  if (!page.shared) allTabs.write(name, value);
}

export const state = {
  input: { ...page.state.input, tab: recall("tab") ?? page.state.input.tab },
  edits: {},
  display: { ...page.state.display, ...recall(`${base}:display`) },
};

// Not enumerable, so that no request or shared link carries what is half typed in a form.
Object.defineProperty(state, "forms", { value: {} });

export const valueOf = (kind) => KINDS[kind].valueIn(state[KINDS[kind].part]);

/** The tab that has the conversation's latest edits. */
const conversationTab = () => (state.input.behind === "messages" ? "json" : "messages");

function put(kind, value) {
  if (kind === "edits") state.edits = structuredClone(value);
  else if (KINDS[kind].part === "forms") state.forms[kind] = structuredClone(value);
  else Object.assign(state.input, structuredClone(value));
  if (state.input.tab === state.input.behind) state.input.tab = state.input.tab === "json" ? "messages" : "json";
}

for (const kind in KINDS) put(kind, open[kind].value);
thisTab.write(tabKey("tab"), state.input.tab);
thisTab.write(tabKey(`${base}:display`), state.display);

const events = new EventTarget();
export const listen = (type, handler) => events.addEventListener(type, (event) => handler(event.detail));
export const tell = (type, detail) => events.dispatchEvent(new CustomEvent(type, { detail }));

/** Call after changing "input", "edits", "forms" or "display". Input that is only looked at in another way is not `edited`. */
export function changed(part, { edited = true } = {}) {
  for (const kind in KINDS) {
    if (KINDS[kind].part !== part || same(valueOf(kind), open[kind].value)) continue;
    (edited ? write : rewrite)(kind, copyOf(valueOf(kind)));
  }
  if (part === "input") remember("tab", state.input.tab);
  if (part === "display") remember(`${base}:display`, state.display);
  if (part !== "forms") tell("changed", part);
}

export function setDisplay(values) {
  Object.assign(state.display, values);
  changed("display");
}

/** Puts a value on screen, in its tab: by default that of the kind's open draft. */
export function show(kind, value = open[kind].value) {
  const { part } = KINDS[kind];
  put(kind, value);
  if (part === "input") state.input.tab = kind === "conversation" ? conversationTab() : kind;
  tell(`replaced:${part}`, kind);
  changed(part);
}

/** Replaces all of one kind. What was there stays as a draft. */
export function replace(kind, value) {
  leave(kind);
  show(kind, value);
}

/** A link's input goes on as a visit, so that one's own conversation is a click away. */
function takeInputAlong() {
  const own = usual("conversation");
  const back = own?.visit && !own.id ? own.visit.back : own && { ...own, visit: null };
  const { conversation } = open;
  const visit = back && { what: `the conversation that ${page.shared} shared`, back };
  // A link's fixed clock is the link's own, and would otherwise follow to every other template.
  const along = { conversation: { ...conversation, value: { ...conversation.value, now: "" }, visit } };
  if (state.input.tab in KINDS) along[state.input.tab] = open[state.input.tab];
  for (const [kind, entry] of Object.entries(along)) thisTab.write(`open:${kind}`, entry);
  thisTab.write("tab", state.input.tab);
}

/** Hands the input and display to the page that opens next, whose version holds the edits. */
export function handOver(version, digest) {
  if (page.shared) takeInputAlong();
  for (const area of [thisTab, allTabs]) area.write(`${baseOf(version, digest)}:display`, state.display);
  markSent("edits");
}

export const current = (field) => state.edits[field] ?? saved[field];
export const isEdited = () => Object.keys(state.edits).length > 0;

/** Sets a field of the template. Setting it back to `original` is no edit. */
export function edit(field, value, original = saved[field]) {
  if (same(value, original)) delete state.edits[field];
  else state.edits[field] = value;
  changed("edits");
}
