// Checks a component's definition, so that a slip shows before any tuple does.
/** @import { Definition } from "./shamal.js" */

const COMMON = ["fields", "streams", "open", "close"];
const BOLT = [
  "execute",
  "input",
  "request",
  "state",
  "tick",
  "drain",
  "finish",
  ...COMMON,
];
const SPOUT = ["next", "verdict", "activate", "deactivate", ...COMMON];
const DATA = ["fields", "streams", "input", "state"];

export class Component {
  /**
   * @param {"bolt" | "spout"} kind
   * @param {Definition} definition
   * @param {boolean} rich
   */
  constructor(kind, definition, rich) {
    checkKeys(kind, definition, kind === "bolt" ? BOLT : SPOUT);
    this.kind = kind;
    this.definition = definition;
    this.rich = rich;
    this.state = Boolean(Reflect.get(definition, "state"));
    this.streams = listStreams(definition);
  }
}

/** @param {Definition} definition */
export const bolt = (definition) => new Component("bolt", definition, false);
/** @param {Definition} definition */
export const richBolt = (definition) => new Component("bolt", definition, true);
/** @param {Definition} definition */
export const spout = (definition) => new Component("spout", definition, false);

/**
 * @param {string} kind
 * @param {object} definition
 * @param {string[]} known The first is required.
 */
function checkKeys(kind, definition, known) {
  if (typeof Object(definition)[known[0]] !== "function") {
    throw new TypeError(`a ${kind} needs a function named ${known[0]}`);
  }
  for (const [key, value] of Object.entries(definition)) {
    if (!known.includes(key)) {
      throw new TypeError(
        `a ${kind} has no "${key}": it takes ${known.join(", ")}`,
      );
    }
    // Calling a generator runs none of it, and its input would be acked.
    const runs =
      typeof value === "function" &&
      !value[Symbol.toStringTag]?.includes("Generator");
    if (!runs && value !== undefined && !DATA.includes(key)) {
      throw new TypeError(`${key} must be a function, and not a generator`);
    }
  }
}

/** @param {Definition} definition */
function listStreams({ fields, streams }) {
  const all = Object.entries(streams ?? {});
  if (fields || all.length === 0) {
    all.unshift(["default", fields ?? []]);
  }
  return all.map(([name, names]) => {
    if (!Array.isArray(names) || names.some((n) => typeof n !== "string")) {
      throw new TypeError(`the fields of "${name}" must be an array of names`);
    }
    return { name, fields: names.length > 0 ? names : undefined };
  });
}
