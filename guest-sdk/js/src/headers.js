// The web's Headers. The host checks names and values when a request is sent.
/** @import { HeadersInit } from "./shamal.js" */

/** @param {string} name */
const keyOf = (name) => String(name).toLowerCase();

export class Headers {
  /** @type {Map<string, string>} */
  #values = new Map();

  /** @param {HeadersInit | null} [init] */
  constructor(init) {
    const given = init ?? [];
    const pairs = Symbol.iterator in given ? given : Object.entries(given);
    for (const [name, value] of pairs) {
      this.append(name, value);
    }
  }

  /** @param {string} name */
  get(name) {
    return this.#values.get(keyOf(name)) ?? null;
  }

  /** @param {string} name */
  has(name) {
    return this.#values.has(keyOf(name));
  }

  /** @type {(name: string, value: string) => void} */
  set(name, value) {
    this.#values.set(keyOf(name), String(value));
  }

  /** @type {(name: string, value: string) => void} */
  append(name, value) {
    this.set(name, this.has(name) ? `${this.get(name)}, ${value}` : value);
  }

  /** @param {string} name */
  delete(name) {
    this.#values.delete(keyOf(name));
  }

  /** @param {(value: string, name: string, headers: Headers) => void} visit */
  forEach(visit) {
    for (const [name, value] of this) {
      visit(value, name, this);
    }
  }

  entries() {
    return [...this.#values].sort(([a], [b]) => (a < b ? -1 : 1)).values();
  }

  keys() {
    return Array.from(this, ([name]) => name).values();
  }

  values() {
    return Array.from(this, ([, value]) => value).values();
  }

  [Symbol.iterator]() {
    return this.entries();
  }
}
