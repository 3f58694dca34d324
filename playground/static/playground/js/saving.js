// The forms that send the edits: Propose change, Save version, Add to change and Save merge.

import { openConflicts } from "./conflicts.js";
import { $, $$, showFailure } from "./dom.js";
import { sent } from "./forms.js";
import { page } from "./page.js";
import { ask } from "./server.js";
import { handOver, isEdited, listen, state } from "./state.js";

const forms = $$("form[data-action]");
let sending = false;

function showWhen(form, condition, shown) {
  for (const part of $$(`[data-when=${condition}]`, form)) part.hidden = !shown;
}

function draw() {
  const ready = page.merge ? !openConflicts().length : isEdited();
  for (const form of forms) {
    showWhen(form, "ready", ready);
    showWhen(form, "unready", !ready);
    // A saved version can be proposed as it is.
    for (const button of $$("button", form)) button.disabled = sending || !(ready || form.dataset.action === "propose");
  }
}

// An edit made while the request is out would be in no version, and gone with the page.
function freeze(frozen) {
  sending = frozen;
  for (const part of [$(".columns"), $("#edited"), $("#drafts"), $("#toast")]) part.inert = frozen;
  draw();
}

async function send(event) {
  event.preventDefault();
  if (sending) return;
  const { target: form, submitter: button } = event;
  const caption = button.textContent;
  const { new_label: newLabel, message, ...proposal } = Object.fromEntries(new FormData(form));
  if ($("[data-new]:checked", form)) proposal.label = newLabel;
  const body = { edits: state.edits, message, proposal, carry_over: button.name === "carry_over", anyway: button.name === "anyway" || !$("[name=anyway]", form).hidden && button.name === "carry_over" };
  freeze(true);
  button.textContent = "Saving…";
  try {
    const version = await ask(form.dataset.action, body);
    handOver(version.version, version.digest);
    if (form.dataset.kind) sent(form);
    location.assign(version.url);
  } catch (error) {
    showFailure(form, error);
    showWhen(form, "stale", error.stale);
    if (!error.stale) showWhen(form, "unusable", error.unusable);
    button.textContent = caption;
    freeze(false);
  }
}

export function startSaving() {
  for (const form of forms) {
    form.addEventListener("submit", send);
    form.parentElement.addEventListener("toggle", () => {
      showFailure(form, null);
      showWhen(form, "unusable", false);
    });
  }
  addEventListener("keydown", (event) => {
    if (event.key !== "s" || !(event.ctrlKey || event.metaKey)) return;
    event.preventDefault();
    $("#save")?.setAttribute("open", "");
    $("#save-file .primary")?.click();
  });
  listen("changed", draw);
  draw();
}
