// The workbench's panes: dragging the lines between them, and letting one fill the window.

import { $, $$, on } from "./dom.js";
import { tell } from "./state.js";
import { allTabs } from "./storage.js";

const bench = $(".columns");
const STEP = 2;
const NARROWEST = 18;
const sizes = { first: 28, second: 67, below: 16, ...allTabs.read("panes") }; // percentages of the bench

const LIMITS = {
  first: () => [NARROWEST, sizes.second - NARROWEST],
  second: () => [sizes.first + NARROWEST, 100 - NARROWEST],
  below: () => [6, 70],
};

function draw() {
  for (const line of $$("[data-size]:is([role=separator])", bench)) {
    const name = line.dataset.size;
    bench.style.setProperty(`--${name}`, `${sizes[name]}%`);
    [line.ariaValueMin, line.ariaValueMax] = LIMITS[name]().map(Math.round);
    line.ariaValueNow = Math.round(sizes[name]);
  }
  for (const button of $$("[data-fill-window]")) button.ariaPressed = String(button.dataset.fillWindow === bench.dataset.filled);
  tell("resized");
}

function resize(name, size) {
  const [least, most] = LIMITS[name]();
  sizes[name] = Math.min(Math.max(size, least), most);
  allTabs.write("panes", sizes);
  draw();
}

/** Makes room below, as for a reply. It is not remembered. */
export function growBelow(size) {
  sizes.below = Math.max(sizes.below, size);
  draw();
}

export function fillWindow(pane) {
  if (pane) bench.dataset.filled = pane;
  else delete bench.dataset.filled;
  draw();
}

/** Brings back the other panes, if `node` is in one of them. */
export function uncover(node) {
  if (bench.dataset.filled && !node.closest(`#${bench.dataset.filled}`)) fillWindow(null);
}

function dragged(line, { clientX, clientY, pointerId }) {
  if (!line.hasPointerCapture(pointerId)) return;
  const { left, width, bottom, height } = bench.getBoundingClientRect();
  const name = line.dataset.size;
  resize(name, 100 * (name === "below" ? (bottom - clientY) / height : (clientX - left) / width));
}

export function startPanes() {
  on(bench, "pointerdown", "[role=separator]", (line, event) => {
    event.preventDefault();
    line.setPointerCapture(event.pointerId);
  });
  on(bench, "pointermove", "[role=separator]", dragged);
  on(bench, "keydown", "[role=separator]", ({ dataset }, event) => {
    const step = { ArrowLeft: -STEP, ArrowRight: STEP, ArrowUp: STEP, ArrowDown: -STEP }[event.key];
    if (!step) return;
    event.preventDefault();
    resize(dataset.size, sizes[dataset.size] + step);
  });
  on(bench, "click", "[data-fill-window]", ({ dataset }) => fillWindow(bench.dataset.filled ? null : dataset.fillWindow));
  draw();
}
