// Finding and building elements. Nothing here parses HTML, so people's text stays text.

export const $ = (selector, root = document) => root.querySelector(selector);
export const $$ = (selector, root = document) => [...root.querySelectorAll(selector)];

export function element(tag, properties = {}, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children);
  return node;
}

export const fromTemplate = (id) => document.getElementById(id).content.firstElementChild.cloneNode(true);

/** Calls `handler(match, event)` for events on present and future matches of `selector` in `root`. */
export function on(root, type, selector, handler) {
  root.addEventListener(type, (event) => {
    const match = event.target.closest?.(selector);
    if (match) handler(match, event);
  });
}

/** `action`, which ignores a call while its last is under way, as that of a double click is. */
export function oneAtATime(action) {
  let busy = false;
  return async (...given) => {
    if (busy) return;
    busy = true;
    try {
      await action(...given);
    } finally {
      busy = false;
    }
  };
}

/** Whether this is the second click of a double click, which may land on a button that took the first's place. */
export const isRepeat = (event) => event.detail > 1;

/** Sets a box's text, unless it is already that: setting it would lose the caret and the undo history. */
export function fill(box, text) {
  if (box.value !== text) box.value = text;
  fit(box);
}

/** Grows a text box with its lines, in browsers that cannot do so from CSS. */
export function fit(box) {
  if (box.rows && !CSS.supports("field-sizing", "content")) box.rows = box.value.split("\n").length;
}

const MARKS = { " ": "·", "\n": "↵", "\t": "→", "\r": "␍" };

/** Nodes that show `text` with its whitespace marked. */
export const spell = (text) =>
  text.split(/([ \n\t\r])/).map((part, index) => (index % 2 ? element("u", {}, MARKS[part]) : part));

/** A token or stop string with a button that removes it. */
export function chip({ text, id, className, remove }) {
  const node = fromTemplate("chip-template");
  $("code", node).append(...spell(text));
  $("code", node).className = className;
  $(".chip-id", node).textContent = id ?? "";
  $("button", node).ariaLabel = `Remove ${text}`;
  $("button", node).addEventListener("click", () => {
    $("button", node.parentElement.nextElementSibling)?.focus();
    remove();
  });
  return node;
}

export function closeMenu(inside) {
  const menu = inside.closest("details");
  menu.open = false;
  $("summary", menu).focus();
}

/** Focuses a control that may be off screen. */
export function reveal(control) {
  control.focus({ preventScroll: true });
  control.scrollIntoView({ block: "nearest" });
}

/** Shows why a menu's request failed, or with no error takes that away. */
export function showFailure(menu, error) {
  Object.assign($(".field-error", menu), { hidden: !error, textContent: error?.message ?? "" });
}

const MARGIN = 8;

/** Shows these nodes in a tooltip, below a box on the screen or else above it. */
export function showTooltip(tooltip, { left, top, bottom }, nodes) {
  tooltip.hidden = false;
  tooltip.replaceChildren(...nodes);
  const { offsetWidth: width, offsetHeight: height } = tooltip;
  const fitsBelow = bottom + height + 2 * MARGIN < innerHeight;
  tooltip.style.left = `${Math.max(MARGIN, Math.min(left, document.documentElement.clientWidth - width - MARGIN))}px`;
  tooltip.style.top = `${fitsBelow ? bottom + MARGIN : top - height - MARGIN}px`;
}

/** What people call the place at a path: messages[2].content is in message 3. */
export function placeOf(path) {
  const [, kind, index] = path.match(/^(message|tool|document)s\[(\d+)\]/) ?? [];
  return kind ? `${kind} ${Number(index) + 1}` : path === "tools" ? "the tools" : path;
}
