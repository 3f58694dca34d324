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
let several = []; // The models of a folder that holds more than one, each with its row.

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

const folderOf = (file) => pathOf(file).replace(/(additional_chat_templates\/)?[^/]*$/i, "");

// A training folder holds a copy of each file in every checkpoint. The model is the shallowest one.
function shallowest(files) {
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

// Each folder with a tokenizer, and each GGUF, that lies in no other model's folder.
function modelsAmong(all) {
  const shown = all.filter((file) => !/\/\./.test(pathOf(file)));
  const folders = [...new Set(shown.filter((file) => vocabularies.has(file.name.toLowerCase())).map(folderOf))];
  const tops = folders.filter((folder) => !folders.some((other) => other !== folder && folder.startsWith(other)));
  const ggufs = shown.filter((file) => isGguf(file) && !isExtra(file) && !tops.some((top) => pathOf(file).startsWith(top)));
  return [
    ...tops.map((top) => ({ source: top.slice(0, -1), files: shown.filter((file) => matters(file) && folderOf(file) === top) })),
    ...ggufs.map((file) => ({ source: pathOf(file), files: [file] })),
  ].sort((a, b) => a.source.localeCompare(b.source, "en", { numeric: true }));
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

function withRow(model) {
  const state = element("span", { textContent: "ready", className: "muted" });
  const item = element("li");
  item.append(element("code", { textContent: model.source }), state);
  return { ...model, row: item, state };
}

// One request for each, since the limit on a request is one model's. Gives the run's address.
async function send({ files }) {
  const { parts, refusal } = await prepare(files);
  if (refusal) throw new Error(refusal);
  const body = new FormData();
  for (const field of ["csrfmiddlewaretoken", "loader"]) body.append(field, form.elements[field].value);
  for (const file of form.elements.template_file.files) body.append("template_file", file);
  parts.forEach((part, index) => {
    body.append("files", part);
    body.append("paths", pathOf(files[index]));
  });
  const answer = await fetch(form.action, { method: "POST", body });
  if (answer.redirected && new URL(answer.url).pathname.startsWith(form.dataset.runs)) return answer.url;
  const page = new DOMParser().parseFromString(await answer.text(), "text/html");
  throw new Error(page.querySelector("#upload-error")?.textContent || `The site answered: ${page.title || answer.status}`);
}

async function sendSeveral(button) {
  const models = several.filter((model) => !model.run);
  button.disabled = true;
  for (const model of models) {
    Object.assign(model.state, { textContent: "sending…", className: "muted" });
    try {
      model.run = await send(model);
      model.state.replaceChildren(element("a", { href: model.run, textContent: "started" }));
    } catch (failure) {
      Object.assign(model.state, { textContent: failure.message, className: "field-error" });
    }
  }
  button.disabled = false;
  const left = several.filter((model) => !model.run).length;
  if (!left) return location.assign(form.dataset.runs);
  error.replaceChildren(`${left} of ${several.length} could not be imported. `, element("a", { href: form.dataset.runs, textContent: "See the imports" }));
  error.hidden = false;
}

async function choose({ target }) {
  const all = [...target.files];
  if (!all.length) return;
  const [files, choice, models] = [pick(all), ++choices, name ? modelsAmong(all) : []];
  several = models.length > 1 ? models.map(withRow) : [];
  if (name) name.disabled = several.length > 0;
  if (several.length) {
    chosen.replaceChildren(...several.map((model) => model.row));
    problem = "";
    return show();
  }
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
  if (name) name.required = !files.some((file) => isGguf(file) || file.webkitRelativePath);
}

for (const input of form.querySelectorAll("#folder, #files")) {
  input.addEventListener("change", choose);
  if (input.files.length) input.dispatchEvent(new Event("change")); // Chosen before this script ran.
}

form.addEventListener("submit", (event) => {
  show();
  if (problem || several.length) event.preventDefault();
  if (several.length) sendSeveral(form.querySelector("button.primary"));
});
