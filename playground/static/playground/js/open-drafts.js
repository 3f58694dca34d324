// What this tab has open of each kind, and the one rule by which nothing typed is overwritten:
// a page writes only to a draft that it began, and begins another before its text is replaced or deleted as a whole.

import { KINDS } from "./draft-kinds.js";
import * as drafts from "./drafts.js";
import { convertOldDrafts } from "./old-drafts.js";
import { page } from "./page.js";
import { allTabs, thisTab } from "./storage.js";

const NEARLY_ALL = 0.75;
const arrival = performance.getEntriesByType("navigation")[0]?.type;

/** A shared link has its own keys in the tab, and opens as it was shared unless the tab returns to it. */
export const tabKey = (name) => (page.shared ? `link:${location.pathname}:${name}` : name);
export const inThisTab = (name) => (page.shared && arrival === "navigate" ? null : thisTab.read(tabKey(name)));

/**
 * By kind. An entry is replaced and never changed, so it can be held on to. It has:
 * `value`; the `id` and time `at` of its draft, unless nobody has edited it; `from`, what it started from;
 * `own`, whether this page began that draft; `typed`, whether it was typed in since; and a `visit` (see visits.js).
 */
export const open = {};

export const entryOf = (draft) => draft && { id: draft.id, at: draft.at, value: draft.value, from: draft.from };

function set(kind, entry) {
  const key = tabKey(`open:${KINDS[kind].slot}`);
  open[kind] = entry;
  // An older entry must not stand in for one that does not fit.
  thisTab.write(key, entry.visit?.isRow && !entry.id ? entry.visit.back : entry, (fits) => fits || thisTab.remove(key));
}

function makeLatest(kind, entry) {
  const { slot } = KINDS[kind];
  if (page.shared) return;
  if (entry.id) drafts.setLatest(slot, entry.id);
  else if (!entry.visit && drafts.latest(slot)?.id === open[kind].id) drafts.setLatest(slot, null);
}

/** The entry, once a draft holds it. Another tab may have typed on in its draft, or deleted that. */
function held(kind, entry) {
  const draft = drafts.find(entry.id);
  if (!entry.id || draft?.at === entry.at) return entry;
  const kept = draft ? { ...entry, id: drafts.newId() } : entry;
  drafts.keep(drafts.draftOf(kind, kept));
  return kept;
}

/** Keeps an edit. Each write has a later time, by which `held` tells it from the one before. */
export function write(kind, value, typed = true) {
  const before = open[kind];
  const at = Math.max(Date.now(), (before.at ?? 0) + 1);
  const isEmpty = KINDS[kind].isEmpty(value);
  const entry = isEmpty ? { value } : { ...before, id: before.own ? before.id : drafts.newId(), at, value, own: true, typed };
  if (!isEmpty) drafts.keep(drafts.draftOf(kind, entry));
  makeLatest(kind, entry);
  if (isEmpty && before.own) drafts.forget(before.id);
  set(kind, entry);
}

/** Keeps another form of the same content, such as the JSON of the messages. That makes no draft. */
export function rewrite(kind, value) {
  if (open[kind].own) write(kind, value, open[kind].typed);
  else set(kind, { ...open[kind], value });
}

/** The draft stays as it is, and the next edit begins another. */
export function leave(kind) {
  set(kind, { ...held(kind, open[kind]), own: false });
}

/** Call before typing removes `count` characters of a text that has `length`. One at a time is only a correction. */
export function beforeRemoving(kind, count, length) {
  if (count > 1 && count >= length * NEARLY_ALL) leave(kind);
}

const stamp = ({ id, at }) => `${id}@${at}`;

/** The site has the open entry, so its draft goes, and no tab that shows the same brings it back. */
export function markSent(kind) {
  const entry = open[kind];
  allTabs.write(`${kind}:sent`, stamp(entry));
  if (drafts.find(entry.id)?.at === entry.at) drafts.forget(entry.id);
  set(kind, { value: {} });
}

/** Stores again what is open here, if another tab removed its draft. */
function keepOpen() {
  for (const [kind, entry] of Object.entries(open)) {
    if (!entry.id || drafts.find(entry.id) || allTabs.read(`${kind}:sent`) === stamp(entry)) continue;
    // Several tabs may do so at once, and the old ID is only for the one that began the draft.
    set(kind, held(kind, entry.own ? entry : { ...entry, id: drafts.newId() }));
  }
}

export function amend(kind, values) {
  set(kind, { ...open[kind], ...values });
}

export function switchTo(kind, wanted) {
  held(kind, open[kind]);
  const entry = held(kind, wanted);
  makeLatest(kind, entry);
  set(kind, entry);
}

/** Takes back a step that led to the open entry. A draft which only that step made goes with it. */
export function stepBack(kind, before, after) {
  const { id, own } = open[kind];
  const isTheSteps = own && id === after.id;
  if (isTheSteps && id === before.id) return write(kind, before.value, false);
  switchTo(kind, before);
  if (isTheSteps) drafts.forget(id);
}

/** What a page that is no shared link would open. */
export const usual = (kind) => thisTab.read(`open:${KINDS[kind].slot}`) ?? entryOf(drafts.latest(KINDS[kind].slot));

const disowned = ({ visit, ...entry }) => ({ ...entry, own: false, visit: visit && { ...visit, back: disowned(visit.back) } });

convertOldDrafts();
for (const [kind, { part, slot, valueIn }] of Object.entries(KINDS)) {
  const given = { value: valueIn(page.state[part]), from: page.shared && `a link shared by ${page.shared}` };
  const entry = (page.shared ? inThisTab(`open:${slot}`) : usual(kind)) ?? given;
  const kept = entry.own || !drafts.find(entry.id) ? held(kind, entry) : entry;
  // A duplicated tab has a copy of this tab's storage, so only a reload goes on with the same drafts.
  set(kind, arrival === "reload" ? kept : disowned(kept));
}

addEventListener("storage", ({ newValue }) => newValue === null && keepOpen());

// A page that the browser kept for Back knows nothing of what the tab did meanwhile.
addEventListener("pageshow", ({ persisted }) => persisted && location.reload());
