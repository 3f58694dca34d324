// The browser's storage, as JSON and for one account. It can be full, or switched off.

import { page } from "./page.js";

const LARGE = 100_000; // characters
const PAUSE_MS = 500;

export function storage(name, prefix = `rolecall:playground:${page.user}:`) {
  // Storing a long conversation takes as long as rendering it, so what replaces a large text waits for a pause.
  const large = new Set();
  const waiting = new Map();
  let timer = null;

  function attempt(use, otherwise) {
    try {
      return use(window[name]);
    } catch {
      return otherwise;
    }
  }

  function store(key, value, done) {
    const text = JSON.stringify(value);
    const isStored = attempt((area) => area.setItem(prefix + key, text) ?? true, false);
    waiting.delete(key);
    large[isStored && text.length > LARGE ? "add" : "delete"](key);
    done?.(isStored);
  }

  const catchUp = () => waiting.forEach((write) => write());
  for (const type of ["blur", "visibilitychange", "beforeunload", "pagehide"]) addEventListener(type, catchUp);

  return {
    keys: () => attempt(Object.keys, []).flatMap((key) => (key.startsWith(prefix) ? key.slice(prefix.length) : [])),
    read(key) {
      waiting.get(key)?.();
      return attempt((area) => JSON.parse(area.getItem(prefix + key)), null);
    },
    remove(key) {
      waiting.delete(key);
      large.delete(key);
      attempt((area) => area.removeItem(prefix + key));
    },
    /** `done` is told whether it was stored. The value must not change until then. */
    write(key, value, done) {
      if (!large.has(key)) return store(key, value, done);
      waiting.set(key, () => store(key, value, done));
      clearTimeout(timer);
      timer = setTimeout(catchUp, PAUSE_MS);
    },
  };
}

export const allTabs = storage("localStorage");
export const thisTab = storage("sessionStorage");
