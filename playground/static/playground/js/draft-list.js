// The Drafts menu.

import { $, closeMenu, fromTemplate, isRepeat } from "./dom.js";
import { KINDS, fromDifference } from "./draft-kinds.js";
import * as drafts from "./drafts.js";
import { entryOf, open, switchTo } from "./open-drafts.js";
import { base, named, page, query } from "./page.js";
import { show } from "./state.js";
import { say, undoable } from "./undo.js";

const menu = $("#drafts");
const list = $("ul", menu);
const TIME = new Intl.DateTimeFormat("en-GB", { dateStyle: "medium", timeStyle: "medium" });

const isOpen = (draft) => open[draft.kind].id === draft.id;

/** Drafts with the same content are one row. */
function rows() {
  const groups = new Map();
  for (const draft of drafts.all()) {
    const key = JSON.stringify([draft.slot, draft.value]);
    groups.set(key, [...(groups.get(key) ?? []), draft]);
  }
  return [...groups.values()];
}

function openHere(draft) {
  undoable(draft.kind, "The draft is open.", () => {
    switchTo(draft.kind, entryOf(draft));
    show(draft.kind);
  });
}

function choose(draft) {
  closeMenu(list);
  if (draft.slot === KINDS[draft.kind].slot) openHere(draft);
  else location.assign(`${draft.url}&draft=${draft.id}`);
}

function remove(copies) {
  const place = [...list.children].indexOf(document.activeElement.closest("li"));
  for (const { id } of copies) drafts.forget(id);
  draw();
  drawEarlierEdits();
  ($("button", list.children[place] ?? list) ?? $("summary", menu)).focus();
  say("The draft was deleted.", { caption: "Undo", run: () => copies.forEach(drafts.keep) });
}

function removeAll() {
  if (!confirm("Delete every draft in this browser, except those that are open in a tab?")) return;
  for (const draft of drafts.all()) if (!isOpen(draft)) drafts.forget(draft.id);
  drawEarlierEdits();
  closeMenu(list);
}

const textOf = (value) => (typeof value === "object" ? Object.values(value ?? {}).map(textOf).join(" ") : String(value));

/** What tells a draft from the nearest one that reads the same in the list. */
function difference(draft, found) {
  const alike = found.flatMap(([each]) => (each.slot === draft.slot && each.summary === draft.summary ? each : []));
  const index = alike.indexOf(draft);
  const other = alike[index + 1] ?? alike[index - 1];
  return other ? `Differs at: ${fromDifference(textOf(draft.value), textOf(other.value))}` : "";
}

function drawRow(copies, _, found) {
  const [draft] = copies;
  const row = fromTemplate("draft-template");
  const isShown = copies.some(isOpen);
  $("b", row).textContent = $("b", row).title = draft.title;
  $("time", row).textContent = TIME.format(draft.at);
  $(".pill", row).hidden = !isShown;
  $(".summary", row).textContent = draft.summary;
  $(".differs", row).textContent = difference(draft, found);
  $(".from", row).textContent = draft.from ? `Started from ${draft.from}` : "";
  $(".draft", row).onclick = () => choose(copies.find(isOpen) ?? draft);
  Object.assign($(".delete", row), { hidden: isShown, ariaLabel: `Delete the draft: ${draft.summary}` });
  $(".delete", row).onclick = (event) => isRepeat(event) || remove(copies);
  return row;
}

function draw() {
  const found = rows();
  list.replaceChildren(...found.map(drawRow));
  $("#no-drafts").hidden = found.length > 0;
  $("#delete-drafts").hidden = found.every((copies) => copies.some(isOpen));
}

/** Edits of this change, or outside any of an older version, that were neither saved nor discarded. */
function isLeftBehind({ id, kind, slot, url }) {
  if (kind !== "edits" || slot === base || !slot.startsWith(`${page.name}:`) || drafts.latest(slot)?.id !== id) return false;
  return named("change", url) === named("change") && (Boolean(named("change")) || named("version", url) < page.version);
}

function drawEarlierEdits() {
  const draft = !page.shared && drafts.all().find(isLeftBehind);
  const notice = $("#earlier-edits");
  notice.hidden = !draft;
  if (!draft) return;
  const edited = page.local ? `${page.file ?? "the template"} as it was before` : `v${named("version", draft.url)}`;
  const merged = named("merge", draft.url) ? `, merged with v${named("merge", draft.url)}` : "";
  $("span", notice).textContent = `You have unsaved edits of ${edited}${merged}, from ${TIME.format(draft.at)}.`;
  $("button", notice).onclick = () => choose(draft);
}

function followLink(draft) {
  if (!draft) return say("This browser does not have that draft.");
  if (draft.slot === KINDS[draft.kind].slot) return openHere(draft);
  // A source replaces the whole of this one, and would silently take back what it has gained since.
  const text = "That draft was made on another merge or version. Opening it here replaces what they differ in.";
  say(text, { caption: "Open it here", run: () => openHere({ value: draft.value, kind: draft.kind, id: drafts.newId(), at: Date.now() }) });
}

export function startDraftList() {
  // Before the menu opens, so that it never shows the rows of an earlier time.
  $("summary", menu).addEventListener("click", () => menu.open || draw());
  $("#delete-drafts").addEventListener("click", removeAll);
  drawEarlierEdits();
  if (query.has("draft")) followLink(drafts.find(query.get("draft")));
  const isFresh = page.shared && !Object.values(open).some((entry) => entry.id);
  if (isFresh && drafts.all().some((draft) => draft.from === open.conversation.from)) {
    say(`This is the link as ${page.shared} shared it. Your own edits of their links are under Drafts.`);
  }
}
