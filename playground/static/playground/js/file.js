// Under `rolecall play`: following the template's file as an editor saves it.

import { firstOnScreen, scrollToToken } from "./chunks.js";
import { $ } from "./dom.js";
import { page, query } from "./page.js";
import { ask } from "./server.js";
import { handOver, isEdited, listen } from "./state.js";
import { thisTab } from "./storage.js";
import { say } from "./undo.js";

const POLL_MS = 300;
const notice = $("#file-changed");

function open({ version, digest }) {
  const editor = ace.edit("editor");
  thisTab.write("place", { token: firstOnScreen(), top: $("#output").scrollTop, line: editor.session.getScrollTop() });
  if (!isEdited()) handOver(version, digest);
  location.replace(`/?version=${version}`);
}

async function poll() {
  const found = await ask("file", {}, { quiet: true }).catch(() => null);
  const isNewer = found && found.version !== page.version && !$(".columns").inert;
  if (isNewer && !isEdited()) return open(found);
  notice.hidden = !(isNewer || found?.problem);
  $("span", notice).textContent = found?.problem || `${page.file} has changed, and you have edits here. They stay under Drafts.`;
  Object.assign($("button", notice), { hidden: !isNewer, onclick: () => open(found) });
  setTimeout(poll, POLL_MS);
}

export function startFile() {
  if (!page.file) return;
  let place = thisTab.read("place");
  thisTab.remove("place");
  listen("shown", (facts) => {
    if (!place) return;
    if (facts.is_long) scrollToToken(place.token);
    else $("#output").scrollTop = place.top;
    ace.edit("editor").session.setScrollTop(place.line);
    place = null;
  });
  const keep = { caption: "Export a bundle", run: () => $("#export-bundle").click() };
  if (query.get("saved") === "all") say(`The source is saved in ${page.file}.`);
  if (query.get("saved") === "source") say(`The source is saved in ${page.file}, which cannot hold your stops and settings.`, keep);
  poll();
}
