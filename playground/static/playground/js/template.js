// The Template card's tabs.

import { $ } from "./dom.js";
import { focusLine } from "./editor.js";
import { uncover } from "./panes.js";
import { changed, listen, state, tell } from "./state.js";
import { tabs } from "./tabs.js";

const showTab = tabs($("#editor-tabs"), openEditor);

function draw() {
  showTab(state.display.editor);
  tell(`opened:${state.display.editor}`);
}

export function openEditor(name) {
  if (name === state.display.editor) return;
  state.display.editor = name;
  draw();
  changed("display");
}

export function goToLine(line) {
  uncover($("#template"));
  openEditor("jinja");
  focusLine(line);
}

export function startTemplateTabs() {
  listen("replaced:edits", draw);
  draw();
}
