// What the server sent with the page: see opening.py.

import { $ } from "./dom.js";

export const page = JSON.parse($("#page-data").textContent);
export const saved = page.saved;
export const query = new URLSearchParams(location.search); // as the page was opened

/** Names what edits apply to: one version, or one merge. */
export const baseOf = (version, digest, onto) => [page.name, version, digest, onto].filter(Boolean).join(":");
export const base = baseOf(page.version, page.digest, page.merge?.onto);

/** What a page's address names, such as its "change" or "version". */
export const named = (name, url = page.url) => new URL(url, location).searchParams.get(name);

const isNested = (value) => typeof value === "object" && value !== null;
const partsOf = (value) => Object.entries(value).filter(([, each]) => each !== undefined);

/** Of JSON's types. It shares its texts with the original, which makes both it and `same` quick. */
export function copyOf(value) {
  if (!isNested(value)) return value;
  return Array.isArray(value) ? value.map(copyOf) : Object.fromEntries(Object.entries(value).map(([key, each]) => [key, copyOf(each)]));
}

/** Whether the two give the same JSON. It writes none, as a conversation can be a megabyte. */
export function same(a, b) {
  if (!isNested(a) || !isNested(b) || Array.isArray(a) !== Array.isArray(b)) return a === b;
  if (Array.isArray(a)) return a.length === b.length && a.every((each, n) => same(each, b[n]));
  const [own, other] = [partsOf(a), partsOf(b)];
  return own.length === other.length && own.every(([key, each], n) => key === other[n][0] && same(each, other[n][1]));
}
