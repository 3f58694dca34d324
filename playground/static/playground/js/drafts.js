// Every draft in this browser. Each has a key of its own, so no tab writes over another's.

import { $ } from "./dom.js";
import { KINDS } from "./draft-kinds.js";
import { allTabs } from "./storage.js";

const PREFIX = "draft:";
const unkept = new Map(); // what the storage refused, which lasts only as long as the page

const warn = () => ($("#unkept").hidden = !unkept.size);
addEventListener("beforeunload", (event) => unkept.size && event.preventDefault());

export const newId = () => crypto.getRandomValues(new Uint32Array(3)).join("-");

export function find(id) {
  const draft = unkept.get(id) ?? allTabs.read(PREFIX + id);
  return draft?.value && Object.hasOwn(KINDS, draft.kind) ? draft : null;
}

/** The newest first. */
export function all() {
  const ids = allTabs.keys().flatMap((key) => (key.startsWith(PREFIX) ? key.slice(PREFIX.length) : []));
  return [...new Set([...ids, ...unkept.keys()])].flatMap((id) => find(id) ?? []).sort((a, b) => b.at - a.at);
}

/** A draft of what this page shows. `from` says what the person started from. */
export function draftOf(kind, { id, at, value, from }, { slot, title, url } = KINDS[kind]) {
  return { id, at, kind, slot, title, url, from, summary: KINDS[kind].describe(value, slot), value };
}

/** Whether the storage has taken it so far. */
export function keep(draft) {
  allTabs.write(PREFIX + draft.id, draft, (isKept) => {
    if (isKept) unkept.delete(draft.id);
    else unkept.set(draft.id, draft);
    warn();
  });
  return !unkept.has(draft.id);
}

export function forget(id) {
  allTabs.remove(PREFIX + id);
  unkept.delete(id);
  for (const draft of [...unkept.values()]) keep(draft);
  warn();
}

/** The draft that a new tab opens. */
export const latest = (slot) => find(allTabs.read(`latest:${slot}`));
export const setLatest = (slot, id) => allTabs.write(`latest:${slot}`, id);
