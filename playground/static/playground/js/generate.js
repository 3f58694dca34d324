// Generate: a worker runs the conversation, with the edits as they are, and the Reply card shows the result.

import { $, isRepeat } from "./dom.js";
import { begin, draw, isWanted } from "./reply-card.js";
import { ask } from "./server.js";
import { state } from "./state.js";

const POLL_MS = 400;

const pause = () => new Promise((resolve) => setTimeout(resolve, POLL_MS));
const cancel = (run) => run && ask("cancel_reply", { generation: { run } }, { quiet: true }).catch(() => {});

/** A site that is out of reach for a moment loses nothing: the worker goes on. */
const poll = (last) =>
  ask("reply", { generation: { run: last.run } }, { quiet: true }).catch((error) => (error.passing ? last : { error }));

async function generate() {
  const mine = begin(false);
  draw({ html: '<p class="muted">Starting…</p>', run: true });
  const generation = { max_tokens: Math.trunc(Number($("#max-tokens").value)) };
  let answer = await ask("generate", { ...state, generation }).catch((error) => ({ error }));
  while (isWanted(mine)) {
    draw(answer);
    if (!answer.run) return;
    await pause();
    answer = await poll(answer);
  }
  cancel(answer.run);
}

export function startGenerate() {
  $("#generate")?.addEventListener("click", (event) => isRepeat(event) || generate());
  $("#max-tokens").addEventListener("keydown", ({ key }) => key === "Enter" && generate());
}
