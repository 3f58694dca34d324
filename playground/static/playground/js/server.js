// Requests to the site, and what to say when they fail.

import { $ } from "./dom.js";
import { page } from "./page.js";

export const TIMEOUT_MS = 60_000;
export const BUSY = 429; // this person's earlier requests are still rendering

// Signing in again changes the token, so the cookie is fresher than the page.
function csrfToken() {
  const cookie = document.cookie.split("; ").find((each) => each.startsWith(`${page.csrf.cookie}=`));
  return cookie?.split("=")[1] ?? page.csrf.token;
}

export const headers = () => ({ "Content-Type": "application/json", "X-CSRFToken": csrfToken(), "HX-Request": "true" });

// The site answers a signed-out htmx request with a redirect, which would take the page away.
const statusOf = (status, redirect) => (redirect ? 401 : status);
export const xhrStatus = (xhr) => statusOf(xhr.status, xhr.getResponseHeader("HX-Redirect"));

const TROUBLE = {
  offline: "The site cannot be reached.",
  "signed-out": "Your sign-in has expired.",
  failed: "The site could not answer.",
};

function troubleOf(status) {
  if (status === BUSY) return "busy";
  if (status === 401 || status === 403) return "signed-out";
  return [0, 502, 503, 504].includes(status) ? "offline" : "failed";
}

/** Shows why a request got no answer, or with no status takes the notice away. */
export function showTrouble(status) {
  const trouble = status === undefined ? null : troubleOf(status);
  for (const notice of $("#trouble").children) notice.hidden = notice.dataset.trouble !== trouble;
  return trouble;
}

/** Keeps htmx from following that redirect, for every request of this page. */
export function stayWhenSignedOut() {
  document.addEventListener("htmx:beforeOnLoad", (event) => {
    if (xhrStatus(event.detail.xhr) !== 401) return;
    event.preventDefault();
    showTrouble(401);
  });
}

/** The JSON answer of an action. Throws an Error whose message is fit to show, and which may be `passing`. */
export async function ask(action, body, { quiet = false } = {}) {
  const response = await fetch(page.urls[action], {
    method: "POST",
    headers: headers(),
    body: JSON.stringify(body),
    signal: AbortSignal.timeout(TIMEOUT_MS),
  }).catch(() => null);
  const answer = await response?.json().catch(() => null);
  if (response?.ok && answer && !answer.error) return answer;
  if (response?.status === BUSY) throw Object.assign(new Error(answer?.error ?? TROUBLE.failed), { passing: true });
  if (answer?.error) throw Object.assign(new Error(answer.error), { refused: true, stale: answer.stale, unusable: answer.unusable });
  const status = response ? statusOf(response.status, response.headers.get("HX-Redirect")) : 0;
  const trouble = quiet ? troubleOf(status) : showTrouble(status);
  throw Object.assign(new Error(`${TROUBLE[trouble]} Nothing is lost.`), { passing: trouble !== "failed" });
}
