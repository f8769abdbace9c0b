// Describes any value for a person, as console.log does.
import { userFrames } from "./stack.js";

const MAX_DEPTH = 4;
const MAX_ITEMS = 100;

/**
 * @param {unknown} value
 * @returns {string}
 */
export function inspect(value, depth = 0) {
  if (typeof value === "string") {
    return depth === 0 ? value : JSON.stringify(value);
  }
  if (typeof value === "function") {
    return `[Function ${value.name}]`;
  }
  if (typeof value !== "object" || value === null) {
    return typeof value === "bigint" ? `${value}n` : String(value);
  }
  if (value instanceof Error) {
    return [String(value), ...(depth ? [] : userFrames(value))].join("\n");
  }
  if (value instanceof Date || value instanceof RegExp) {
    return Object(value).toJSON?.() ?? String(value);
  }
  return depth < MAX_DEPTH ? inspectItems(value, depth + 1) : "...";
}

/**
 * @param {object} value
 * @param {number} depth
 */
function inspectItems(value, depth) {
  const isList =
    Array.isArray(value) || value instanceof Set || value instanceof Uint8Array;
  const items = isList || value instanceof Map ? value : Object.entries(value);
  const shown = [];
  for (const item of items) {
    if (shown.length === MAX_ITEMS) {
      shown.push("...");
      break;
    }
    if (isList) {
      shown.push(inspect(item, depth));
    } else {
      const [key, inner] = item;
      const name = typeof key === "string" ? key : inspect(key, depth);
      shown.push(`${name}: ${inspect(inner, depth)}`);
    }
  }
  return isList ? `[${shown.join(", ")}]` : `{${shown.join(", ")}}`;
}
