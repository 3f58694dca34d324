// In the editor: how often each line ran, beside its number. Lines that did not run are dimmed.

let runs = []; // by row; undefined for a line that holds no statement
let dimmed = [];

const countOf = (count) => (count > 9999 ? `×${Math.floor(count / 1000)}k` : count > 1 ? `×${count}` : count ? "·" : "");

/** `byLine` counts from 1. A line without a statement is dimmed with those around it, and an `else` with the next. */
export function setRuns(editor, byLine) {
  const lines = editor.session.doc.getAllLines();
  runs = lines.map((_, row) => byLine[row + 1]);
  const nearest = (row, step) => {
    while (row in lines && runs[row] === undefined) row += step;
    return runs[row];
  };
  dimmed = lines.map((text, row) => nearest(row, 1) === 0 && (nearest(row, -1) === 0 || /^\s*\{%-?\s*else\b/.test(text)));
  editor.renderer.updateFull();
}

export function startRuns(editor) {
  const { session, renderer } = editor;
  const digits = () => String(session.getLength()).length;
  session.gutterRenderer = {
    getText: (_, row) => `${row + 1} ${countOf(runs[row]).padStart(4)}`,
    getWidth: (_, __, { characterWidth }) => (digits() + 6) * characterWidth,
  };
  // Until the next answer, the counts move with their lines.
  session.on("change", ({ action, start, end }) => {
    const count = end.row - start.row;
    for (const list of count ? [runs, dimmed] : []) {
      if (action === "insert") list.splice(start.row + 1, 0, ...Array(Math.min(count, 10_000)));
      else list.splice(start.row + 1, count);
    }
  });
  renderer.on("afterRender", () => {
    for (const { element, row } of renderer.$textLayer.$lines.cells) element.classList.toggle("unrun", Boolean(dimmed[row]));
  });
}
