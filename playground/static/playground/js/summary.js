// A message in one line.

import { JsonText } from "./json-text.js";

const EXCERPT = 120;
const listOf = (value) => (Array.isArray(value) ? value : [value]).filter(Boolean);

/** Its first call and the start of its text, or else of its reasoning. A part without text shows its type. */
export function summaryOf({ content, fields }) {
  const held = new JsonText(() => fields ?? "{}").parsed;
  const [call] = listOf(held?.tool_calls);
  const called = (call?.function ?? call)?.name;
  const parts = listOf(content || held?.content).map((part) => (typeof part === "string" ? part : (part.text ?? (part.type ? `[${part.type}]` : JSON.stringify(part)))));
  const text = parts.join(" ").trim() || (called ? "" : (held?.reasoning_content ?? held?.reasoning ?? held?.thinking ?? fields ?? ""));
  return `${called ? `${called}() ` : ""}${String(text).slice(0, EXCERPT)}`.trim();
}
