// The things that a person types, each with drafts of its own, so that replacing one leaves the others alone.

import { base, named, page, saved } from "./page.js";
import { summaryOf } from "./summary.js";

const EXCERPT = 160;
const FIELD_NAMES = { sources: "source", stop_ids: "stops", stop_strings: "stops", control_added: "control tokens", control_removed: "control tokens", authored_reply_format: "reply format", response_template: "response template" };

const short = (text, most = EXCERPT) => text.slice(0, most).replace(/\s+/g, " ").trim() + (text.length > most ? "…" : "");
const fields = (...names) => ({ part: "input", valueIn: (input) => Object.fromEntries(names.map((name) => [name, input[name]])) });

function describeConversation({ chat, body, behind }) {
  if (behind === "messages") return short(body) || "No messages";
  const texts = chat.messages.slice(0, 6).map((message) => short(summaryOf(message), 60));
  return texts.filter(Boolean).join(" / ") || "No text";
}

/** `text` from just before the place where it first differs from `other`. */
export function fromDifference(text, other = "") {
  let at = 0;
  while (at < text.length && text[at] === other[at]) at += 1;
  return at > 24 ? `…${short(text.slice(at - 24))}` : short(text);
}

function firstEdit(sources, originals) {
  const [name, text] = Object.entries(sources).find(([each, source]) => source !== originals[each]) ?? [];
  return text ? fromDifference(text, originals[name]) : "";
}

function describeEdits(edits, slot) {
  const names = new Set(Object.keys(edits).map((field) => FIELD_NAMES[field] ?? field));
  const layout = edits.layout && short(Object.values(edits.layout.turns).map((turn) => `${turn.prefix}…${turn.suffix}`).join(""));
  const excerpt = layout || firstEdit(edits.sources ?? {}, slot === base ? saved.sources : {});
  return [[...names].join(", "), excerpt].filter(Boolean).join(": ");
}

const inChange = named("change") ? `change #${named("change")}, ` : "";
const place = page.local ? (page.file ?? page.name) : `${inChange}${page.name} v${page.version}${page.merge ? `, merged with v${page.merge.onto}` : ""}`;

/** The fields of the form that names `kind`: see forms.js. */
const form = (kind, title, slot = `${kind}:${page.url}`) => ({
  part: "forms",
  valueIn: (forms) => forms?.[kind] ?? {},
  slot,
  title,
  url: page.url,
  isEmpty: (value) => !Object.keys(value).length,
  describe: (value) => Object.values(value).map((text) => short(text, 80)).join(" / "),
});

// Input follows a person from one template to the next, so its slot is the same everywhere. Edits stay with their base.
export const KINDS = {
  conversation: {
    ...fields("chat", "body", "behind", "now", "as_written"),
    slot: "conversation",
    title: "Conversation",
    isEmpty: () => false,
    describe: describeConversation,
  },
  raw: { ...fields("raw", "add_special_tokens", "unescape"), slot: "raw", title: "Raw prompt", isEmpty: ({ raw }) => !raw, describe: ({ raw }) => short(raw) },
  ids: { ...fields("ids"), slot: "ids", title: "Token IDs", isEmpty: ({ ids }) => !ids, describe: ({ ids }) => short(ids) },
  edits: {
    part: "edits",
    // Sorted, so that equal edits are equal as JSON.
    valueIn: (edits) => Object.fromEntries(Object.keys(edits).sort().map((name) => [name, edits[name]])),
    slot: base,
    title: `Edits of ${place}`,
    url: page.url,
    isEmpty: (edits) => !Object.keys(edits).length,
    describe: describeEdits,
  },
  message: form("message", `Version message for ${place}`),
  proposal: form("proposal", `Proposal for ${place}`),
  case: form("case", "Name of a case", "case"),
  reply: form("reply", "Logged reply", "reply"),
};
