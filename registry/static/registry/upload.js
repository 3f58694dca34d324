// Picks out the files that matter, so that weights are never sent, and refuses past the limit before sending.
import { HeaderError, headerOf } from "./gguf-header.js";

const form = document.querySelector("#upload");
const [error, chosen, sent, name] = ["#upload-error", "#chosen", "#sent", "#name"].map((id) => form.querySelector(id));
const names = new Set(form.dataset.names.toLowerCase().split(" "));
const vocabularies = new Set(form.dataset.vocabularies.split(" "));
const limit = Number(form.dataset.maxBytes);
const NOTHING = "Choose a GGUF, a model’s folder, or its tokenizer and the configs beside it.";
const READING = "The GGUF’s header is still being read. Try again in a moment.";
let problem = NOTHING;
let choices = 0;

const pathOf = (file) => file.webkitRelativePath || file.name;
const element = (tag, properties) => Object.assign(document.createElement(tag), properties);
const size = (bytes) => {
  if (bytes < 1e6) return `${Math.ceil(bytes / 1e3)} kB`;
  return bytes < 1e9 ? `${(bytes / 1e6).toFixed(1)} MB` : `${(bytes / 1e9).toFixed(1)} GB`;
};

const isGguf = (file) => /\.gguf$/i.test(file.name);
// A projector has no tokenizer, and neither has a later part of a split model.
const isExtra = (file) => /mmproj|-(?!00001)\d{5}-of-\d{5}\.gguf$/i.test(file.name);
const matters = (file) => names.has(file.name.toLowerCase()) || /\/additional_chat_templates\/\w[^/]*\.jinja$/i.test(pathOf(file));

// A training folder holds a copy of each file in every checkpoint. The model is the shallowest one.
function shallowest(files) {
  const folderOf = (file) => pathOf(file).replace(/(additional_chat_templates\/)?[^/]*$/i, "");
  const depth = (folder) => folder.split("/").length;
  const [top] = files.map(folderOf).sort((a, b) => depth(a) - depth(b) || b.localeCompare(a, "en", { numeric: true }));
  return files.filter((file) => folderOf(file) === top);
}

// A model's own tokenizer comes before the GGUFs made from it, and each of those has the same header.
function pick(all) {
  const files = shallowest(all.filter(matters));
  if (files.some((file) => vocabularies.has(file.name.toLowerCase()))) return files;
  const ggufs = shallowest(all.filter(isGguf)).sort((a, b) => isExtra(a) - isExtra(b) || a.name.localeCompare(b.name));
  return ggufs.length ? [ggufs[0]] : files;
}

// What to send for each of the files, or else why nothing can be sent.
async function prepare(files) {
  try {
    const parts = await Promise.all(files.map((file) => (isGguf(file) ? headerOf(file, limit) : file)));
    if (parts.includes(null) || parts.reduce((sum, part) => sum + part.size, 0) > limit) return { refusal: form.dataset.refusal };
    return parts.length ? { parts } : { refusal: NOTHING };
  } catch (failure) {
    return { refusal: `${files[0].name} ${failure instanceof HeaderError ? failure.message : "cannot be read."}` };
  }
}

function show() {
  error.textContent = problem;
  error.hidden = !problem;
}

function row(file, part = file) {
  const amount = part.size < file.size ? `header only: ${size(part.size)} of ${size(file.size)}` : size(file.size);
  const item = element("li");
  item.append(
    element("code", { textContent: pathOf(file) }),
    element("span", { textContent: amount, className: "muted nowrap" }),
    element("input", { type: "hidden", name: "paths", value: pathOf(file) }),
  );
  return item;
}

// Named, so that a renamed config or template does not go missing unnoticed. Those come first.
function skippedRow(skipped) {
  const isText = (file) => /\.(json|jinja2?|j2)$/i.test(file.name);
  const listed = skipped.toSorted((a, b) => isText(b) - isText(a)).slice(0, 4).map((file) => file.name);
  const more = skipped.length > listed.length ? ` and ${skipped.length - listed.length} more` : "";
  const hint = name && skipped.some(isText) ? ". To use a template under another name, choose it as the template file below." : "";
  return element("li", { className: "muted", textContent: `Skipped: ${listed.join(", ")}${more}${hint}` });
}

function suggestName(file) {
  const model = isGguf(file) ? file.name.replace(/(-00001-of-\d{5})?\.gguf$/i, "") : file.webkitRelativePath.split("/")[0];
  name.value ||= model.toLowerCase().replace(/[^a-z0-9_.]+|\.{2,}/g, "-").replace(/^[-_.]+|[-.]+$/g, "").slice(0, 100);
}

async function choose({ target }) {
  const all = [...target.files];
  if (!all.length) return;
  const [files, choice] = [pick(all), ++choices];
  problem = READING;
  const { parts = [], refusal = "" } = await prepare(files);
  if (choice !== choices) return;
  const transfer = new DataTransfer();
  for (const part of parts) transfer.items.add(part);
  sent.files = transfer.files;
  chosen.replaceChildren(...files.map((file, index) => row(file, parts[index])));
  const skipped = all.filter((file) => !files.includes(file));
  if (skipped.length) chosen.append(skippedRow(skipped));
  problem = refusal;
  show();
  if (name && parts.length) suggestName(files[0]);
}

for (const input of form.querySelectorAll("#folder, #files")) {
  input.addEventListener("change", choose);
  if (input.files.length) input.dispatchEvent(new Event("change")); // Chosen before this script ran.
}

form.addEventListener("submit", (event) => {
  show();
  if (problem) event.preventDefault();
});
