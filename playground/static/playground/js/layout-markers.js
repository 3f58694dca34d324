// Names the layout's markers that are not tokens, and adds them to the vocabulary in a new version.

import { $, element, oneAtATime, showFailure } from "./dom.js";
import { page } from "./page.js";
import { ask } from "./server.js";
import { handOver, listen, state } from "./state.js";

const TYPING_PAUSE_MS = 250;

const notice = $("#missing-markers");
const button = $("#add-markers");
let lookup = 0;
let timer = null;

const shellQuoted = (text) => `'${text.replaceAll("'", "'\\''")}'`;

function commandFor({ markers, eos }) {
  const options = [...markers.map((each) => `--add-control ${shellQuoted(each)}`), ...(eos ? [`--eos ${shellQuoted(eos)}`] : [])];
  return `rolecall vocabulary ${shellQuoted(page.name)} --template ${page.file ? shellQuoted(page.file) : "FILE"} --out ${shellQuoted(`${page.name.replace(/\/+$/, "").split("/").at(-1)}-marked`)} ${options.join(" ")}`;
}

function draw(missing) {
  notice.hidden = !missing?.markers.length;
  if (notice.hidden) return;
  $(".marker-list", notice).replaceChildren(...missing.markers.flatMap((each) => [element("code", {}, each), " "]));
  const stop = missing.eos ?? missing.stop_string;
  $("#marker-stop").hidden = !stop;
  $("#marker-stop code").textContent = missing.eos ?? JSON.stringify(stop);
  $("#marker-stop span").textContent = missing.eos ? "becomes EOS and a stop." : page.local ? "also has to be a stop string." : "becomes a stop string.";
  $("#markers-saved").hidden = Boolean(page.local);
  $("#markers-local").hidden = !page.local;
  $("#markers-local pre").textContent = commandFor(missing);
  showFailure(notice, null);
}

async function lookUp() {
  const mine = lookup;
  // A template that cannot be made has its error in the prompt's card.
  const answer = await ask("markers", { edits: state.edits }, { quiet: true }).catch(() => null);
  if (mine !== lookup) return;
  draw(answer?.missing);
  notice.ariaBusy = "false";
}

function refresh(delay) {
  lookup += 1;
  clearTimeout(timer);
  if (state.display.editor !== "layout") return;
  notice.ariaBusy = "true";
  timer = setTimeout(lookUp, delay);
}

async function add() {
  const caption = button.textContent;
  button.textContent = "Saving…";
  // An edit made while the request is out would be in no version, and gone with the page.
  $("main").inert = true;
  try {
    const version = await ask("add_markers", { edits: state.edits });
    handOver(version.version, version.digest);
    location.assign(version.url);
  } catch (error) {
    $("main").inert = false;
    button.textContent = caption;
    button.focus();
    showFailure(notice, error);
  }
}

export function startMarkers() {
  button.addEventListener("click", oneAtATime(add));
  listen("changed", (part) => part === "edits" && refresh(TYPING_PAUSE_MS));
  listen("opened:layout", () => refresh(0));
}
