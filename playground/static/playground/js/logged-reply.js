// Read a reply: what a server logged, parsed as the answer to the conversation. It follows every edit.

import { $ } from "./dom.js";
import { begin, draw, isWanted, showsPasted } from "./reply-card.js";
import { ask } from "./server.js";
import { listen, state } from "./state.js";

const TYPING_PAUSE_MS = 200;
const RETRY_MS = 2000;
const form = $("#logged-reply");
let timer = null;

async function read(mine) {
  if (!isWanted(mine)) return;
  const { text, form: kind, stopped } = form.elements;
  if (!text.value) return draw({ html: "" });
  const logged = { text: text.value, form: kind.value, stopped: stopped.checked };
  const answer = await ask("read_reply", { ...state, logged }, { quiet: true }).catch((error) => ({ error }));
  if (!isWanted(mine)) return;
  draw(answer);
  if (answer.error?.passing) timer = setTimeout(read, RETRY_MS, mine);
}

function refresh() {
  clearTimeout(timer);
  timer = setTimeout(read, TYPING_PAUSE_MS, begin(true));
}

function open() {
  refresh();
  form.elements.text.focus();
}

export function startLoggedReply() {
  $("#read-reply").addEventListener("click", open);
  form.addEventListener("input", refresh);
  form.addEventListener("submit", (event) => event.preventDefault());
  listen("changed", () => showsPasted() && refresh());
  listen("replaced:forms", (kind) => kind === "reply" && open());
}
