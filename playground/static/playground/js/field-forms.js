// Reasoning, calls, results and tools as fields. Each edits its place in the JSON text, which stays the truth.

import { element, fit } from "./dom.js";

const REASONING = ["reasoning_content", "reasoning", "thinking"];
const TYPES = ["string", "integer", "number", "boolean", "array", "object"];
export const NEW_TOOL = { name: "get_weather", description: "Get the weather in a city.", parameters: { type: "object", properties: { city: { type: "string" } }, required: ["city"] } };

const isObject = (value) => value !== null && typeof value === "object" && !Array.isArray(value);
const unused = (stem, taken) => Array.from({ length: taken.length + 1 }, (_, n) => (n ? `${stem}_${n + 1}` : stem)).find((name) => !taken.includes(name));

function isJson(text) {
  try {
    return JSON.parse(text) !== undefined;
  } catch {
    return false;
  }
}

/** `path` is the place in a token's origin that leads to it. */
function box(tag, label, value, take, { path, className = "" } = {}) {
  const node = element(tag, { ariaLabel: label, placeholder: label.split(": ").at(-1), value, className, spellcheck: false, ...(tag === "textarea" && { rows: 1 }) });
  if (path) node.dataset.path = path;
  // A box turns a carriage return into a newline, and a one-line box drops both.
  if (node.value !== value) Object.assign(node, { readOnly: true, title: "This box would change the text’s line ends. Edit it as JSON." });
  node.addEventListener("input", () => {
    fit(node);
    take(node.value, node);
  });
  return node;
}

const text = (tag, label, json, path, options) => box(tag, label, JSON.parse(json.raw(path) ?? '""') ?? "", (value) => json.put(path, JSON.stringify(value)), options);
const button = (caption, label, onclick, className = "quiet small") => element("button", { className, ariaLabel: label, title: label, onclick }, caption);
const caption = (words) => element("span", { className: "help" }, words);
const line = (className, ...parts) => element("div", { className: `field-line ${className}` }, ...parts);

/** A key's box. A name that its neighbour has is not taken, since one of the two would be lost. */
function keyBox(label, json, holder, place, renamed = () => {}) {
  let settled = place.key;
  const take = (value) => {
    const isTaken = value !== place.key && json.keys(holder).includes(value);
    const key = isTaken ? settled : value;
    json.rename([...holder, place.key], key);
    renamed(place.key, key);
    place.key = key;
    node.ariaInvalid = String(isTaken);
    node.setCustomValidity(isTaken ? `“${value}” is taken, so this is still “${key}”.` : "");
    node.reportValidity();
  };
  const node = box("input", label, place.key, take, { className: "mono" });
  node.addEventListener("change", () => {
    node.value = settled = place.key;
    node.ariaInvalid = "false";
    node.setCustomValidity("");
  });
  return node;
}

const typeOf = (value) => (value === null ? "null" : Array.isArray(value) ? "list" : typeof value === "string" ? "text" : typeof value === "boolean" ? "bool" : typeof value);

function argumentLine(json, key, name, origin, change) {
  const place = { key };
  const raw = json.raw([key]);
  // Text stays text. Any other value is JSON for as long as it reads as JSON.
  let isText = raw.startsWith('"') && raw !== '""';
  const drawType = () => {
    const kind = typeOf(JSON.parse(json.raw([place.key])));
    Object.assign(type, { textContent: kind, ariaLabel: `${type.title}, now ${kind}`, disabled: value.readOnly || !isJson(value.value) });
  };
  const take = (typed) => {
    json.put([place.key], !isText && isJson(typed) ? typed.trim() : JSON.stringify(typed));
    drawType();
  };
  const value = box("textarea", `${name}: value`, raw.startsWith('"') ? JSON.parse(raw) : raw, take, { path: `${origin}.${key}`, className: "mono" });
  const type = button("", `${name}: switch between text and JSON`, () => {
    isText = json.raw([place.key]) !== JSON.stringify(value.value);
    take(value.value);
  });
  drawType();
  const renamed = (_, to) => (value.dataset.path = `${origin}.${to}`);
  return line("pair", keyBox(`${name}: name`, json, [], place, renamed), value, type, button("×", `Remove ${name}`, () => change(() => json.remove([place.key]), "The argument was removed."), "icon"));
}

function callForm(json, index, name, change) {
  const call = json.parsed.tool_calls[index];
  const own = ["tool_calls", index, ...(isObject(call.function) ? ["function"] : [])];
  const origin = `.tool_calls[${index}]${isObject(call.function) ? ".function" : ""}`;
  const given = json.inner([...own, "arguments"]);
  const remove = () => json.remove(json.keys(["tool_calls"]).length > 1 ? ["tool_calls", index] : ["tool_calls"]);
  const head = line(
    "call",
    caption("Call"),
    text("input", `${name}: tool`, json, [...own, "name"], { path: `.tool_calls[${index}]`, className: "mono" }),
    caption("ID"),
    text("input", `${name}: ID`, json, ["tool_calls", index, "id"], { path: `.tool_calls[${index}].id`, className: "mono" }),
    button("×", `Remove ${name}`, () => change(remove, "The call was removed."), "icon"),
  );
  const pairs = isObject(given.parsed)
    ? [...given.keys([]).map((key, n) => argumentLine(given, key, `${name}, argument ${n + 1}`, `${origin}.arguments`, change)), button("+ Argument", `Add an argument to ${name}`, () => change(() => given.put([unused("name", given.keys([]))], '""')))]
    : [text("textarea", `${name}: arguments`, json, [...own, "arguments"], { path: `${origin}.arguments`, className: "mono" })];
  return element("div", { className: "field-group" }, head, ...pairs);
}

const isCall = (call) => isObject(call) && typeof (call.function ?? call).name === "string";

/** Whether the form has a place for all of these fields. */
export function hasForm(fields) {
  const fits = ([key, value]) => (key === "tool_calls" ? Array.isArray(value) && value.every(isCall) : key === "content" ? value === null : [...REASONING, "tool_call_id", "name"].includes(key) && typeof value === "string");
  return isObject(fields) && Object.entries(fields).every(fits);
}

/** `change(edit, text)` makes an edit after which the form must be drawn again. */
export function messageForm(json, role, name, change) {
  const fields = json.parsed;
  if (!isObject(fields)) return { before: [], after: [] };
  const texts = (keys, tag, label) => keys.filter((key) => typeof fields[key] === "string").map((key) => text(tag, `${name}: ${label ?? key}`, json, [key], { path: `.${key}`, className: label ?? "mono" }));
  const calls = Array.isArray(fields.tool_calls) && fields.tool_calls.every(isCall) ? fields.tool_calls : [];
  const reasoning = texts(REASONING, "textarea", "reasoning");
  const id = `call${String(Math.floor(Math.random() * 1e5)).padStart(5, "0")}`;
  const call = JSON.stringify({ id, type: "function", function: { name: NEW_TOOL.name, arguments: { city: "Bern" } } });
  const adders = {
    assistant: [
      !reasoning.length && button("+ Reasoning", `${name}: add reasoning`, () => change(() => json.put([REASONING[0]], '""'))),
      button("+ Call", `${name}: add a call`, () => change(() => json.put(["tool_calls", json.keys(["tool_calls"]).length], call))),
    ],
    tool: [!("tool_call_id" in fields) && button("+ Call ID", `${name}: add a call ID`, () => change(() => json.put(["tool_call_id"], '""')))],
  }[role]?.filter(Boolean);
  const forms = calls.map((_, index) => callForm(json, index, `${name}, call ${index + 1}`, change));
  const ids = texts(["tool_call_id", "name"], "input").map((each) => line("named", caption(each.placeholder), each));
  return { before: reasoning.flatMap((each) => [caption("Reasoning"), each]), after: [...forms, ...ids, ...(adders?.length ? [line("adding", ...adders)] : [])] };
}

function parameterLine(json, schema, key, name, origin, change) {
  const place = { key };
  const at = (...rest) => [...schema, "properties", place.key, ...rest];
  const required = () => JSON.parse(json.raw([...schema, "required"]) ?? "[]") ?? [];
  const setRequired = (names) => json.put([...schema, "required"], JSON.stringify(names));
  const own = JSON.parse(json.raw(at()));
  const type = element("select", { ariaLabel: `${name}: type`, onchange: () => json.put(at("type"), JSON.stringify(type.value)) }, ...TYPES.map((each) => element("option", {}, each)));
  if (!TYPES.includes(own?.type)) type.prepend(element("option", { disabled: true }, "other"));
  type.value = TYPES.includes(own?.type) ? own.type : "other";
  const isNeeded = element("input", { type: "checkbox", ariaLabel: `${name}: required`, checked: required().includes(key) });
  isNeeded.onchange = () => setRequired([...required().filter((each) => each !== place.key), ...(isNeeded.checked ? [place.key] : [])]);
  const renamed = (from, to) => {
    if (required().includes(from)) setRequired(required().map((each) => (each === from ? to : each)));
    description.dataset.path = `${origin}.parameters.properties.${to}`;
  };
  const remove = () => {
    if (required().includes(place.key)) setRequired(required().filter((each) => each !== place.key));
    json.remove(at());
  };
  const description = box("textarea", `${name}: description`, own?.description ?? "", (value) => json.put(at("description"), JSON.stringify(value)), { path: `${origin}.parameters.properties.${key}` });
  return line("parameter", keyBox(`${name}: name`, json, [...schema, "properties"], place, renamed), type, element("label", { className: "help" }, isNeeded, " Required"), button("×", `Remove ${name}`, () => change(remove, "The parameter was removed."), "icon"), description);
}

export const areTools = (tools) => Array.isArray(tools) && tools.every((tool) => isCall(tool) && !("input_schema" in tool));

export function toolForm(json, index, change) {
  const name = `Tool ${index + 1}`;
  const isWrapped = Boolean(json.node([index, "function"]));
  const [own, origin] = isWrapped ? [[index, "function"], ".function"] : [[index], ""];
  const schema = [...own, "parameters"];
  const keys = json.keys([...schema, "properties"]);
  const add = () => {
    if (!json.node(schema)?.items) json.put(schema, '{"type": "object"}');
    json.put([...schema, "properties", unused("name", keys)], '{"type": "string"}');
  };
  return [
    text("input", `${name}: name`, json, [...own, "name"], { path: origin, className: "mono" }),
    text("textarea", `${name}: description`, json, [...own, "description"], { path: `${origin}.description` }),
    ...keys.map((key, n) => parameterLine(json, schema, key, `${name}, parameter ${n + 1}`, origin, change)),
    line("adding", button("+ Parameter", `Add a parameter to ${name}`, () => change(add)), button("Remove this tool", `${name}: remove this tool`, () => change(() => json.remove([index]), `${name} was removed.`))),
  ];
}

/** The box of a form that is nearest to the rest of an origin's path. */
export function boxFor(form, rest) {
  const boxes = [...form.querySelectorAll("[data-path]")].filter(({ dataset }) => rest.startsWith(dataset.path));
  return boxes.sort((a, b) => b.dataset.path.length - a.dataset.path.length)[0];
}
