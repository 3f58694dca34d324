// Editing one value inside JSON text. The rest keeps its spelling, which parsing would not: 1.0 would become 1.

const TOKEN = /\s*("(?:[^"\\]|\\.)*"|[^\s,:[\]{}"]+|.)/sy;

/** A node has `start` and `end`, and a list or an object its `items`. In an object each has a `key`, from `from` to `keyEnd`. */
function read(text, at) {
  const next = () => {
    TOKEN.lastIndex = at;
    const [, token] = TOKEN.exec(text);
    at = TOKEN.lastIndex;
    return { token, start: at - token.length, end: at };
  };
  const value = (first) => {
    if (!"[{".includes(first.token)) return { start: first.start, from: first.start, end: first.end };
    const items = [];
    for (let found = next(); !"]}".includes(found.token); found = next()) {
      if (found.token === ",") continue;
      if (first.token === "[") items.push({ ...value(found), key: items.length });
      else items.push({ ...value(next() && next()), key: JSON.parse(found.token), from: found.start, keyEnd: found.end });
    }
    return { start: first.start, from: first.start, end: at, items, isList: first.token === "[" };
  };
  return value(next());
}

/** JSON text behind `get` and `set`. Paths are lists of keys. */
export class JsonText {
  constructor(get, set) {
    Object.assign(this, { get, set });
  }

  /** The value as JavaScript has it, or undefined if the text is no JSON. */
  get parsed() {
    try {
      return JSON.parse(this.get());
    } catch {
      return undefined;
    }
  }

  node(path) {
    if (this.text !== this.get()) [this.text, this.root] = [this.get(), read(this.get(), 0)];
    return path.reduce((node, key) => node?.items?.findLast((item) => item.key === key), this.root);
  }

  raw(path) {
    const node = this.node(path);
    return node && this.text.slice(node.start, node.end);
  }

  keys(path) {
    return this.node(path)?.items?.map((item) => item.key) ?? [];
  }

  splice(start, end, text) {
    this.set(this.text.slice(0, start) + text + this.text.slice(end));
  }

  /** Replaces a value, or adds it with whatever holds it. */
  put(path, json) {
    const [node, outer, key] = [this.node(path), path.slice(0, -1), path.at(-1)];
    if (node) return this.splice(node.start, node.end, json);
    const entry = typeof key === "number" ? json : `${JSON.stringify(key)}: ${json}`;
    const holder = this.node(outer);
    if (!holder?.items) return this.put(outer, typeof key === "number" ? `[${entry}]` : `{${entry}}`);
    const at = holder.items.at(-1)?.end ?? holder.start + 1;
    this.splice(at, at, (holder.items.length ? ", " : "") + entry);
  }

  rename(path, key) {
    const node = this.node(path);
    this.splice(node.from, node.keyEnd, JSON.stringify(key));
  }

  remove(path) {
    const { items } = this.node(path.slice(0, -1));
    const index = items.indexOf(this.node(path));
    const [start, end] = index > 0 ? [items[index - 1].end, items[index].end] : [items[0].from, items[1]?.from ?? items[0].end];
    this.splice(start, end, "");
  }

  /** The value at `path` as JSON text of its own, also where it is a string that holds JSON. */
  inner(path) {
    const isString = this.raw(path)?.startsWith('"');
    return new JsonText(
      () => (isString ? JSON.parse(this.raw(path)) || "{}" : (this.raw(path) ?? "{}")),
      (text) => this.put(path, isString ? JSON.stringify(text) : text),
    );
  }
}
