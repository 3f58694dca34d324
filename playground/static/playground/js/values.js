// Pointing at a variable or a condition in the editor shows its value in the pass that wrote the chosen token.

import { $, element, showTooltip } from "./dom.js";
import { onPointing } from "./editor.js";
import { chosenToken } from "./following.js";
import { facts, openInput } from "./preview.js";
import { ask } from "./server.js";
import { listen } from "./state.js";

const PAUSE_MS = 250;
const CONDITION = "if";
const tooltip = $("#values");
const answers = new Map(); // by line
let pointed = null;
let timer = null;

function hide() {
  clearTimeout(timer);
  pointed = null;
  tooltip.hidden = true;
}

/** The word's own values, and the line's condition. On any other word of a condition, all that it read. */
function rowsFor(word, { values, runs, is_chosen: isChosen }) {
  const own = values.filter(([name]) => name.match(/\w+(?=\W*$)/)?.[0] === word && name !== CONDITION);
  const isCondition = values.some(([name]) => name === CONDITION);
  const isLeaf = ([name]) => !values.some(([other]) => other.startsWith(`${name}.`) || other.startsWith(`${name}[`));
  const shown = own.length ? [...own, ...values.filter(([name]) => name === CONDITION)] : isCondition ? values.filter(isLeaf) : [];
  if (!values.length && runs === 0) return ["This line did not run."];
  if (!values.length && runs && isChosen) return ["This line read nothing in the chosen token’s pass."];
  const rows = shown.map(([name, value]) => element("code", {}, name === CONDITION ? `The condition is ${value.toLowerCase()}` : `${name.replace(/ =$/, " becomes")}${name.endsWith("=") ? "" : " ="} ${value}`));
  return rows.length && runs > 1 ? [...rows, isChosen ? "In the chosen token’s pass" : "In its first pass. Click a token for another."] : rows;
}

async function show(mine) {
  if (facts.error || $("#result").ariaBusy === "true") return void (pointed = null);
  const following = { line: mine.line, token: chosenToken() };
  if (!answers.has(mine.line)) answers.set(mine.line, ask("values", { ...openInput(), following }, { quiet: true }).catch(() => void answers.delete(mine.line)));
  const answer = await answers.get(mine.line);
  const rows = mine === pointed && answer ? rowsFor(mine.word, answer) : [];
  if (rows.length) showTooltip(tooltip, mine.box, rows.map((row) => element("div", {}, row)));
}

export function startValues() {
  onPointing((found) => {
    if (found && found.line === pointed?.line && found.word === pointed?.word) return;
    hide();
    if (found) timer = setTimeout(show, PAUSE_MS, (pointed = found));
  });
  for (const event of ["changed", "followed"]) {
    listen(event, () => {
      answers.clear();
      if (event === "changed") hide();
      else if (pointed) show(pointed);
    });
  }
}
