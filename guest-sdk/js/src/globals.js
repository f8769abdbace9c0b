// The globals that packages expect and QuickJS lacks.
import { Headers } from "./headers.js";
import { host } from "./host.js";
import { fetch } from "./http.js";
import { inspect } from "./inspect.js";
import { bytesOf, TextDecoder, TextEncoder } from "./text.js";

/** @param {unknown[]} values */
function format(values) {
  if (typeof values[0] === "string" && values.length > 1) {
    const filled = String(values.shift()).replace(/%[sdifoO%]/g, (mark) => {
      if (mark === "%%") {
        return "%";
      }
      return values.length > 0 ? inspect(values.shift()) : mark;
    });
    values.unshift(filled);
  }
  return values.map((value) => inspect(value)).join(" ");
}

/**
 * @param {number} level
 * @returns {(...values: unknown[]) => void}
 */
function logAt(level) {
  return (...values) => {
    for (const line of format(values).split("\n")) {
      host.log(level, line);
    }
  };
}

const [debug, info, warn, error] = [0, 1, 2, 3].map(logAt);

const console = {
  debug,
  trace: debug,
  log: info,
  info,
  warn,
  error,
  /** @type {(holds: unknown, ...values: unknown[]) => void} */
  assert(holds, ...values) {
    if (!holds) {
      error("Assertion failed", ...values);
    }
  },
};

const crypto = {
  /** @param {ArrayBufferView} array */
  getRandomValues(array) {
    host.random(bytesOf(array));
    return array;
  },
  randomUUID() {
    const bytes = new Uint8Array(16);
    host.random(bytes);
    bytes[6] = 0x40 | (bytes[6] & 0x0f);
    bytes[8] = 0x80 | (bytes[8] & 0x3f);
    const hex = Array.from(bytes, (b) => b.toString(16).padStart(2, "0"));
    return hex.join("").replace(/(.{8})(.{4})(.{4})(.{4})/, "$1-$2-$3-$4-");
  },
};

Object.assign(globalThis, {
  console,
  crypto,
  fetch,
  Headers,
  self: globalThis,
  TextDecoder,
  TextEncoder,
});
