// The token view's chunks. Of a long prompt only those near the screen hold tokens, and the others keep their room.

import { $, $$ } from "./dom.js";

const CHARACTER_PIXELS = 8.6;
const output = $("#output");

const isBlank = (chunk) => !chunk.dataset.key;
const numbered = () => $$(".chunk[data-first]", output);
const firstOf = (chunk) => Number(chunk.dataset.first);

/** The first chunk that ends below this height in the view. */
function chunkAt(top) {
  const chunks = output.children;
  let [low, high] = [0, chunks.length - 1];
  while (low < high) {
    const middle = (low + high) >> 1;
    if (chunks[middle].offsetTop + chunks[middle].offsetHeight > top) high = middle;
    else low = middle + 1;
  }
  return chunks[low];
}

export const overflows = () => output.scrollHeight > output.clientHeight;

export function firstOnScreen() {
  const chunk = chunkAt(output.scrollTop);
  return Number(chunk?.dataset.first ?? chunk?.nextElementSibling?.dataset.first ?? 0);
}

/** Whether a chunk on the screen, or just beside it, lacks its tokens. */
export function lacksTokens() {
  const { scrollTop, clientHeight } = output;
  return clientHeight > 0 && [-1, 0, 1, 2].some((screens) => chunkAt(scrollTop + screens * clientHeight)?.dataset.key === "");
}

/** Changes only the chunks that differ, so that a long prompt keeps its layout and what is on screen stays there. */
export function swapChunks(fragment) {
  const [chunks, old] = [[...fragment.children], [...output.children]];
  const anchor = output.scrollTop > 0 && chunkAt(output.scrollTop);
  const isAtEnd = anchor && output.scrollTop + output.clientHeight >= output.scrollHeight - 2;
  const offset = anchor && anchor.offsetTop - output.scrollTop;
  const columns = Math.max(output.clientWidth, 200) / CHARACTER_PIXELS;
  const heights = old.map((chunk, index) => chunks[index] && isBlank(chunks[index]) && !isBlank(chunk) && chunk.offsetHeight);
  chunks.forEach((chunk, index) => {
    const { key, first, breaks, size } = chunk.dataset;
    const kept = old[index] ?? output.appendChild(chunk);
    if (kept !== chunk && kept.dataset.first !== first) {
      if (first === undefined) delete kept.dataset.first;
      else kept.dataset.first = first;
    }
    // A blank chunk's room stands through a keystroke, but not for other text.
    if (kept !== chunk && kept.dataset.key === key && Math.abs(kept.dataset.size - size) <= size / 4) return;
    if (kept.dataset.key !== key) kept.replaceChildren(...chunk.childNodes);
    Object.assign(kept.dataset, { key, size });
    kept.style.setProperty("--room", heights[index] ? `${heights[index]}px` : `${Math.ceil(0.6 * breaks + size / columns)}lh`);
  });
  for (const chunk of old.slice(chunks.length)) chunk.remove();
  if (isAtEnd) output.scrollTop = output.scrollHeight;
  else if (anchor?.isConnected) output.scrollTop = anchor.offsetTop - offset;
}

export function indexOf(token) {
  const chunk = token.closest(".chunk");
  return firstOf(chunk) + $$("i", chunk).indexOf(token);
}

/** The tokens that are drawn, of those in these ranges. */
export function tokensIn(ranges) {
  return numbered().flatMap((chunk) => {
    if (isBlank(chunk)) return [];
    const [tokens, first] = [$$("i", chunk), firstOf(chunk)];
    const near = ranges.filter(([from, to]) => to > first && from < first + tokens.length);
    return near.flatMap(([from, to]) => tokens.slice(Math.max(from - first, 0), to - first));
  });
}

let awaited = null; // a token to scroll to once it is drawn

export function scrollToToken(index) {
  const [token] = tokensIn([[index, index + 1]]);
  const chunk = numbered().findLast((each) => firstOf(each) <= index);
  awaited = !token && chunk && isBlank(chunk) ? index : null;
  if (awaited !== null) output.scrollTop = chunk.offsetTop;
  if (!token) return;
  // Off the screen a chunk has a guessed height, which its tokens may overrun.
  for (const each of $$(".chunk.measured", output)) each.classList.remove("measured");
  chunk.classList.add("measured");
  const [box, view] = [token.getBoundingClientRect(), output.getBoundingClientRect()];
  if (box.top < view.top || box.bottom > view.bottom) output.scrollTop += box.top - view.top - view.height / 3;
}

export const scrollToAwaited = () => awaited === null || scrollToToken(awaited);
