// Picks out the files that matter, so that weights are never sent, and refuses past the limit before sending.
const form = document.querySelector("#upload");
const [error, chosen, sent, name] = ["#upload-error", "#chosen", "#sent", "#name"].map((id) => form.querySelector(id));
const names = new Set(form.dataset.names.toLowerCase().split(" "));

const pathOf = (file) => file.webkitRelativePath || file.name;
const element = (tag, properties) => Object.assign(document.createElement(tag), properties);
const size = (bytes) => (bytes < 1e6 ? `${Math.ceil(bytes / 1e3)} kB` : `${(bytes / 1e6).toFixed(1)} MB`);

const matters = (file) => names.has(file.name.toLowerCase()) || /\/additional_chat_templates\/\w[^/]*\.jinja$/i.test(pathOf(file));

// A training folder holds a copy of each file in every checkpoint. The model is the shallowest one.
function shallowest(files) {
  const folderOf = (file) => pathOf(file).replace(/(additional_chat_templates\/)?[^/]*$/i, "");
  const depth = (folder) => folder.split("/").length;
  const [top] = files.map(folderOf).sort((a, b) => depth(a) - depth(b) || b.localeCompare(a, "en", { numeric: true }));
  return files.filter((file) => folderOf(file) === top);
}

function problemWith(files) {
  if (!files.length) return "Choose a model’s folder, or its tokenizer.json and the configs beside it.";
  return files.reduce((sum, file) => sum + file.size, 0) > Number(form.dataset.maxBytes) ? form.dataset.refusal : "";
}

function show(problem) {
  error.textContent = problem;
  error.hidden = !problem;
}

function row(file) {
  const item = element("li");
  item.append(
    element("code", { textContent: pathOf(file) }),
    element("span", { textContent: size(file.size), className: "muted nowrap" }),
    element("input", { type: "hidden", name: "paths", value: pathOf(file) }),
  );
  return item;
}

// Named, so that a renamed config or template does not go missing unnoticed. Those come first.
function skippedRow(skipped) {
  const isText = (file) => /\.(json|jinja2?|j2)$/i.test(file.name);
  const listed = skipped.toSorted((a, b) => isText(b) - isText(a)).slice(0, 4).map((file) => file.name);
  const more = skipped.length > listed.length ? ` and ${skipped.length - listed.length} more` : "";
  return element("li", { className: "muted", textContent: `Skipped: ${listed.join(", ")}${more}` });
}

function suggestName(file) {
  const folder = file?.webkitRelativePath.split("/")[0] ?? "";
  name.value ||= folder.toLowerCase().replace(/[^a-z0-9_]+/g, "-").replace(/^[-_]+|-+$/g, "").slice(0, 100);
}

function choose({ target }) {
  const all = [...target.files];
  if (!all.length) return;
  const files = shallowest(all.filter(matters));
  const transfer = new DataTransfer();
  for (const file of files) transfer.items.add(file);
  sent.files = transfer.files;
  chosen.replaceChildren(...files.map(row));
  const skipped = all.filter((file) => !files.includes(file));
  if (skipped.length) chosen.append(skippedRow(skipped));
  show(problemWith(files));
  suggestName(files[0]);
}

for (const input of form.querySelectorAll("#folder, #files")) input.addEventListener("change", choose);

form.addEventListener("submit", (event) => {
  const problem = problemWith([...sent.files]);
  show(problem);
  if (problem) event.preventDefault();
});
