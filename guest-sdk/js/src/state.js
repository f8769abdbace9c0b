// The cells that the host keeps for each key of a bolt's input.
/** @import { State, Type } from "./shamal.js" */
import { host } from "./host.js";
import { checkCell } from "./shape.js";

const NEVER = 0;

/**
 * @param {() => boolean} inExecute
 * @returns {State}
 */
export function openState(inExecute) {
  /** The latest walk, until it has passed its last key. The host keeps the place of no other. */
  let walk = /** @type {object | undefined} */ (undefined);

  /** @param {unknown} name */
  function cell(name) {
    if (typeof name !== "string") {
      throw new TypeError("a cell's name must be a string");
    }
    if (!walk && !inExecute()) {
      throw new TypeError(
        "there is no current key: use state in execute, or inside a loop over state.keys()",
      );
    }
    return name;
  }

  /**
   * @param {string} name
   * @param {Type} [type]
   */
  function get(name, type) {
    const value = host.stateGet(cell(name));
    return type === undefined || value === undefined
      ? value
      : checkCell(name, value, type);
  }

  return {
    get: /** @type {State["get"]} */ (get),
    put(name, value, options) {
      if (value === undefined) {
        throw new TypeError(
          `cannot put undefined in cell "${name}": put null, or delete it`,
        );
      }
      host.statePut(cell(name), value, milliseconds(options));
    },
    delete: (name) => host.statePut(cell(name), undefined, NEVER),
    *keys() {
      const own = {};
      walk = own;
      for (let key = host.stateNext(true); key; key = host.stateNext(false)) {
        yield key;
        if (walk !== own) {
          throw new TypeError(
            "walks over keys cannot be nested: end one first",
          );
        }
      }
      walk = undefined;
    },
  };
}

/** @param {{ ttl?: number }} [options] */
function milliseconds(options = {}) {
  const { ttl } = options;
  if (
    typeof options !== "object" ||
    Number.isNaN(ttl) ||
    (ttl !== undefined && typeof ttl !== "number")
  ) {
    throw new TypeError(
      "a time to live is milliseconds, as in { ttl: 60_000 }",
    );
  }
  return ttl === undefined
    ? NEVER
    : Math.min(Math.max(Math.ceil(ttl), 1), Number.MAX_SAFE_INTEGER);
}

/** @returns {never} */
function undeclared() {
  throw new TypeError("state is not declared: add `state: true` to the bolt");
}

/** Stands in for the state of a bolt that declares none. */
export const noState = {
  get: undeclared,
  put: undeclared,
  delete: undeclared,
  keys: undeclared,
};
