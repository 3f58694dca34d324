// The Reply card, which shows a reply that was generated or pasted, and adds it to the conversation.

import { openTab } from "./conversation.js";
import { $, element, on, oneAtATime } from "./dom.js";
import { growBelow, uncover } from "./panes.js";
import { listen, replace, state } from "./state.js";
import { addStop } from "./stops.js";
import { say, undoable } from "./undo.js";

const REPLY_HEIGHT = 38;
const card = $("#generation");
let wanted = null; // the one request whose answers are shown

const asked = () => JSON.stringify(state.input.behind === "messages" ? state.input.body : state.input.chat);
const subject = () => asked() + JSON.stringify(state.edits);

function markStale() {
  $("#reply-stale").hidden = !wanted?.answer?.message || wanted.isPasted || wanted.subject === subject();
}

export const isWanted = (request) => request === wanted;
export const showsPasted = () => Boolean(wanted?.isPasted);

/** Opens the card for a new request, whose answers alone are drawn from now on. */
export function begin(isPasted) {
  const wasHidden = card.hidden;
  if (!showsPasted()) $("#reply").replaceChildren();
  wanted = { isPasted, asked: asked(), subject: subject() };
  card.hidden = false;
  $("#logged-reply").hidden = !isPasted;
  $("#reply-length").hidden = isPasted;
  if (wasHidden) growBelow(REPLY_HEIGHT);
  uncover(card);
  if (wasHidden || !isPasted) card.scrollIntoView({ block: "nearest" });
  return wanted;
}

export function draw(answer) {
  const { html, error, run } = (wanted.answer = answer);
  if (error) $("#reply").replaceChildren(element("p", { className: "notice error" }, error.message));
  else if (html !== wanted.html) {
    $("#reply").innerHTML = wanted.html = html;
    const mark = $("#reply .reply-pieces .problem-mark");
    if (mark) mark.parentElement.scrollTop = mark.offsetTop - mark.parentElement.clientHeight / 2;
  }
  card.ariaBusy = String(Boolean(run));
  $("#close-reply").textContent = run ? "Cancel" : "Close";
  markStale();
}

function close() {
  $(showsPasted() ? "#read-reply" : "#generate").focus();
  wanted = null;
  card.hidden = true;
}

async function addReply() {
  const { message, continues } = wanted.answer ?? {};
  if (!message) return;
  const isStale = wanted.asked !== asked();
  await openTab("messages");
  if (state.input.tab !== "messages") return say("The reply was not added, because the JSON cannot be read.");
  const chat = structuredClone(state.input.chat);
  if (continues && isStale) return say("The reply was not added, because the message that it continues may have changed.");
  if (continues) chat.messages.pop();
  chat.messages.push(message);
  close();
  undoable("conversation", "The reply was added.", () => replace("conversation", { chat, behind: "json" }));
}

export function startReplyCard() {
  on(card, "click", "#close-reply", close);
  on(card, "click", "#add-reply", oneAtATime(addReply));
  on(card, "click", "[data-stop]", ({ dataset }) => addStop(JSON.parse(dataset.stop)));
  listen("changed", markStale);
}
