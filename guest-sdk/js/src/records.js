// The records that are rare enough to be laid out in JavaScript.
import { host } from "./host.js";

const Op = { badInput: 6, progress: 7, metric: 8 };

/** @param {ArrayBufferView[]} parts */
function concat(...parts) {
  const all = new Uint8Array(parts.reduce((n, p) => n + p.byteLength, 0));
  let at = 0;
  for (const part of parts) {
    all.set(new Uint8Array(part.buffer, part.byteOffset, part.byteLength), at);
    at += part.byteLength;
  }
  return all;
}

/**
 * @param {string} cursor
 * @param {string} origin
 * @param {string} reason
 * @param {string | Uint8Array} raw
 */
export function writeBadInput(cursor, origin, reason, raw) {
  const texts = [cursor, origin, reason].map((text) => host.encodeText(text));
  const sizes = Uint32Array.from(texts, (text) => text.length);
  const bytes = raw instanceof Uint8Array ? raw : host.encodeText(raw);
  host.record(Op.badInput, 0, concat(sizes, ...texts, bytes));
}

/** @param {number[]} doneAndTotal */
export function writeProgress(...doneAndTotal) {
  const whole = doneAndTotal.map((n) => BigInt(Math.trunc(Number(n))));
  host.record(Op.progress, 0, concat(BigUint64Array.from(whole)));
}

/**
 * @param {boolean} isGauge
 * @param {string} name
 * @param {number} value
 */
export function writeMetric(isGauge, name, value) {
  const body = concat(Float64Array.of(value), host.encodeText(name));
  host.record(Op.metric, Number(isGauge), body);
}
