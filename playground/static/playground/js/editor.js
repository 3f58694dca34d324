// The Jinja tab: Ace, the named sources, and errors at their line.

import { offerCompletion } from "./completion.js";
import { $, element } from "./dom.js";
import { setRuns, startRuns } from "./line-runs.js";
import { beforeRemoving, leave } from "./open-drafts.js";
import { saved } from "./page.js";
import { changed, current, edit, listen, setDisplay, state } from "./state.js";

const MOST_WRAPPED = 20;
const picker = $("#source-name");
let editor;
let rendered = "default"; // the source that the last preview used
let compiled = null; // the Jinja of the edited layout, once the server has made it
let shown = null; // the name of the source in the editor
let drawing = false;
let dropped = null; // the layout that typing replaced, with its Jinja and the sources that lay under it
const markers = {};
const histories = new Map(); // Ace's undo history of each text that was replaced, for when that text is back

export const withLF = (text) => text.replace(/\r\n?/g, "\n");
export const isUncompiled = () => Boolean(state.edits.layout) && compiled === null;
export const sources = () => (state.edits.layout ? { default: compiled ?? "" } : current("sources"));

function sourceName() {
  const names = Object.keys(sources());
  return [state.display.source, rendered, "default"].find((name) => names.includes(name)) ?? names[0] ?? "default";
}

/** The source in the editor, exactly: Ace's own copy has lost any carriage return. */
export const openSource = () => ({ name: sourceName(), text: sources()[sourceName()] ?? "" });

function drawPicker() {
  const names = Object.keys(sources());
  const automatic = element("option", { value: "" }, `${state.display.source ? "As" : `${shown}, as`} the input selects`);
  picker.replaceChildren(automatic, ...names.map((name) => element("option", { value: name }, name)));
  picker.value = names.includes(state.display.source) ? state.display.source : "";
  picker.hidden = state.display.editor !== "jinja" || names.every((name) => name === "default");
}

function setText(name, text) {
  const { session } = editor;
  if (session.getUndoManager().hasUndo()) histories.set(`${shown} ${editor.getValue()}`, session.getUndoManager());
  drawing = true;
  // Setting the text empties the history that the session has.
  session.setUndoManager(new ace.UndoManager());
  session.setValue(text);
  session.setUndoManager(histories.get(`${name} ${text}`) ?? session.getUndoManager());
  histories.delete(`${name} ${text}`);
  drawing = false;
  shown = name;
  // Long lines wrap only in a short source, so that a long one shows as many lines as fit.
  session.setUseWrapMode(session.getLength() <= MOST_WRAPPED);
}

function draw() {
  const { name, text } = openSource();
  // Until a layout's Jinja comes, the editor keeps what it has, and takes no typing.
  if (!isUncompiled() && (name !== shown || withLF(text) !== editor.getValue())) setText(name, withLF(text));
  else if (shown === null) setText(name, withLF(current("sources")[name] ?? ""));
  editor.setReadOnly(isUncompiled());
  drawPicker();
}

function restoreLayout() {
  compiled = dropped.compiled;
  state.edits.layout = dropped.layout;
  if (dropped.sources) state.edits.sources = dropped.sources;
  else delete state.edits.sources;
  changed("edits");
}

function typed() {
  const text = editor.getValue();
  if (state.edits.layout) {
    dropped = { ...state.edits, compiled };
    leave("edits");
  } else if (text === dropped?.compiled) return restoreLayout();
  const original = saved.sources[shown];
  const edited = { ...sources(), [shown]: original !== undefined && withLF(original) === text ? original : text };
  if (original === undefined && !text) delete edited[shown];
  delete state.edits.layout;
  edit("sources", edited);
}

function mark(className, line) {
  if (markers[className]) editor.session.removeMarker(markers[className]);
  const range = line && new ace.Range(line - 1, 0, line - 1, Number.MAX_SAFE_INTEGER);
  markers[className] = range && editor.session.addMarker(range, className, "fullLine");
}

function showError(error) {
  const line = error?.line && Math.min(error.line, editor.session.getLength());
  editor.session.setAnnotations(line ? [{ row: line - 1, type: "error", text: error.message }] : []);
  mark("error-line", line);
  $("#editor-error").hidden = !line;
  $("#editor-error").textContent = line ? `Line ${error.line}: ${error.message}` : "";
}

let stretches = [];

/** Colours stretches of the open source, each a class with its first and last offset. */
export function highlight(wanted) {
  const { session } = editor;
  const at = (offset) => session.doc.indexToPosition(offset);
  for (const id of stretches) session.removeMarker(id);
  stretches = wanted.map(([className, from, to]) => session.addMarker(ace.Range.fromPoints(at(from), at(to)), className, "text"));
}

export function focusOffset(offset) {
  const { row, column } = editor.session.doc.indexToPosition(offset);
  focusLine(row + 1);
  editor.gotoLine(row + 1, column, false);
}

export const highlightLine = (line) => mark("origin-line", line);

/** Marks the line that is followed, and brings it into sight. */
export function markFollowed(line) {
  mark("followed-line", line);
  if (line && !editor.isRowFullyVisible(line - 1)) editor.scrollToLine(line - 1, true, false);
}

/** Calls `chosen(line)` when the person puts the caret on another line, or clicks one. */
export function onLineChosen(chosen) {
  const line = () => editor.getCursorPosition().row + 1;
  editor.on("click", () => chosen(line()));
  editor.on("gutterclick", (event) => chosen(event.getDocumentPosition().row + 1));
  editor.commands.on("afterExec", ({ command }) => ["golineup", "golinedown"].includes(command.name) && chosen(line()));
}

/** Calls `pointing` with the word under the mouse, its line and its box on the screen, or with null. */
export function onPointing(pointing) {
  editor.on("mousemove", (event) => {
    const { row, column } = event.getDocumentPosition();
    const text = editor.session.getLine(row);
    const word = [...text.matchAll(/\w+|[=!<>]=/g)].find((match) => match.index <= column && column <= match.index + match[0].length);
    const { pageX: left, pageY: top } = editor.renderer.textToScreenCoordinates(row, word?.index ?? 0);
    const isOnIt = word && column < text.length && Math.abs(event.clientY - top) < 2 * editor.renderer.lineHeight;
    pointing(isOnIt ? { line: row + 1, word: word[0], box: { left, top, bottom: top + editor.renderer.lineHeight } } : null);
  });
  $("#editor").addEventListener("mouseleave", () => pointing(null));
}

export const showRuns = (runs) => setRuns(editor, runs);

let fault = null; // the line of the finding that is shown

/** Marks a finding's line, once the source that holds it is in the editor. */
export function markFault(line) {
  fault = line;
  if (!line) mark("fault-line", null);
}

function showFault() {
  mark("fault-line", fault);
  if (!fault) return;
  editor.resize(true);
  editor.scrollToLine(fault - 1, true, false);
}

export function focusLine(line) {
  editor.resize(true);
  editor.gotoLine(line, 0, false);
  editor.navigateLineStart();
  editor.focus();
  editor.renderer.updateFull(true);
  $(".ace_cursor").scrollIntoView({ block: "nearest" });
}

function createEditor() {
  // Ace would otherwise add <style> elements. Its rules come from ace.css and template.css instead.
  ace.config.set("useStrictCSP", true);
  editor = ace.edit("editor", {
    useWorker: false,
    mode: "ace/mode/nunjucks",
    theme: { cssClass: "ace-rolecall" },
    newLineMode: "unix",
    indentedSoftWrap: false,
    tabSize: 2,
    showPrintMargin: false,
    showFoldWidgets: false,
    displayIndentGuides: false,
    highlightGutterLine: false,
    // Whitespace is the subject here, so the editor adds nothing that was not typed.
    behavioursEnabled: false,
    enableAutoIndent: false,
    enableKeyboardAccessibility: true,
    textInputAriaLabel: "Jinja source",
    placeholder: "Write the template here, or pick a preset.",
  });
  editor.renderer.setScrollMargin(4, 4);
  startRuns(editor);
  offerCompletion(editor);
  editor.commands.removeCommands(["showSettingsMenu", "gotoline", "openCommandPalette"]);
}

export function startEditor() {
  createEditor();
  // One keystroke can be a removal and an insertion. Only the end of it is an edit.
  let pending = false;
  editor.on("change", ({ action, lines }) => {
    if (drawing) return;
    const count = action === "remove" ? lines.join("\n").length : 0;
    if (count) beforeRemoving("edits", count, count + editor.getValue().length);
    if (pending) return;
    pending = true;
    queueMicrotask(() => {
      pending = false;
      typed();
    });
  });
  picker.addEventListener("change", () => setDisplay({ source: picker.value || null }));
  listen("resized", () => editor.resize());
  listen("layout-edited", () => (compiled = null));
  listen("changed", (part) => part !== "input" && draw());
  listen("facts", (facts) => {
    rendered = facts.source ?? rendered;
    compiled = facts.compiled ?? compiled;
    draw();
    $("#uncompiled").hidden = !isUncompiled();
    showError(facts.error);
    showFault();
  });
  draw();
}
