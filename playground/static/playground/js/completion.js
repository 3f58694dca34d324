// What the editor offers while one types: message fields after a dot, filters after a bar, control tokens, and variables.

import { page } from "./page.js";
import { state } from "./state.js";

const FIELDS = "role content name tool_calls tool_call_id reasoning_content id type function arguments description parameters properties required text".split(" ");
const LOOP = "first last index index0 length previtem nextitem".split(" ");
const VARIABLES = "messages tools documents add_generation_prompt loop namespace raise_exception strftime_now".split(" ");

const TOKEN_START = /[<[][^\s<>[\]'"]*$/;

const offered = (meta, words) => [...new Set(words)].map((value) => ({ value, meta }));
const keysIn = (text) => [...(text ?? "").matchAll(/"([A-Za-z_]\w*)":/g)].map((match) => match[1]);

function wordsFor(before, source) {
  const opened = Math.max(before.lastIndexOf("{{"), before.lastIndexOf("{%"));
  const code = opened > Math.max(before.lastIndexOf("}}"), before.lastIndexOf("%}")) ? before.slice(opened) : null;
  const isText = code === null || /['"]/.test(code.replace(/'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*"/gs, ""));
  if (isText && !/\w\[['"]\w*$/.test(code ?? "")) return TOKEN_START.test(before.slice(-200)) ? offered("control token", page.words.control) : [];
  if (/\bloop\.\w*$/.test(code)) return offered("loop", LOOP);
  if (/(\.|\[['"])\w*$/.test(code)) return offered("field", [...FIELDS, ...state.input.chat.messages.slice(0, 50).flatMap((each) => keysIn(each.fields))]);
  if (/\|\s*\w*$/.test(code)) return offered("filter", page.words.filter);
  const own = [...source.matchAll(/\{%-?\s*(?:set|for|macro)\s+(\w+)(?=[\s(,]\s*\S)/g)].map((match) => match[1]);
  return offered("variable", [...own, ...VARIABLES, ...page.words.variable, ...keysIn(state.input.chat.variables)]);
}

const before = (editor) => editor.session.getTextRange(ace.Range.fromPoints({ row: 0, column: 0 }, editor.getCursorPosition()));

export function offerCompletion(editor) {
  const completer = {
    identifierRegexps: [/\w/],
    getCompletions(_editor, _session, { row, column }, _prefix, give) {
      const text = before(editor);
      const words = wordsFor(text, editor.getValue());
      // A token's start is no word, so it replaces more than Ace's own prefix.
      const [typed] = text.slice(-200).match(words[0]?.meta === "control token" ? TOKEN_START : /\w*$/);
      const range = new ace.Range(row, column - typed.length, row, column);
      give(null, words.filter(({ value }) => value.startsWith(typed) && value !== typed).map((word) => ({ ...word, range })));
    },
  };
  editor.setOptions({ enableBasicAutocompletion: [completer], enableLiveAutocompletion: false });
  // Nothing is taken unless it is picked with the arrow keys or Tab, so Enter still makes a newline.
  editor.commands.on("afterExec", ({ command, args }) => {
    if (command.name !== "insertstring" || !/^[\w.|<]$/.test(args) || !wordsFor(before(editor), "").length) return;
    const popup = ace.require("ace/autocomplete").Autocomplete.for(editor);
    Object.assign(popup, { autoInsert: false, autoSelect: false, autoShown: true });
    popup.keyboardHandler.bindKey("Tab", () => popup.insertMatch(popup.popup.getData(Math.max(popup.popup.getRow(), 0))));
    popup.detach();
    popup.showPopup(editor);
  });
}
