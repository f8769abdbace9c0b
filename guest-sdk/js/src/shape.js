// Checks an object's fields against a shape.
/** @import { Shape, Tuple, Type } from "./shamal.js" */
import { Reject } from "./errors.js";
import { inspect } from "./inspect.js";

/**
 * Returns the value in its declared type, or a Mismatch.
 * @typedef {(value: unknown) => unknown} Check
 */

class Mismatch {
  /** @type {string[]} The way down to the value. */
  path = [];
  /** @param {string} problem */
  constructor(problem) {
    this.problem = problem;
  }

  /** @param {string} step */
  under(step) {
    this.path.unshift(step);
    return this;
  }

  toString() {
    const [name, ...inner] = this.path;
    const place = inner.length > 0 ? ` at ${inner.join(".")}` : "";
    return `"${name}"${place} ${this.problem}`;
  }
}

export class FieldError extends Reject {
  /**
   * @param {Tuple} tuple
   * @param {Mismatch} mismatch
   */
  constructor(tuple, mismatch) {
    super(`field ${mismatch}`);
    this.tuple = tuple;
  }
}

/**
 * @param {unknown} value
 * @param {string} wanted
 */
function not(value, wanted) {
  const shown = inspect(value, 1);
  const short = shown.length > 40 ? `${shown.slice(0, 40)}...` : shown;
  return new Mismatch(`is ${short}, not ${wanted}`);
}

/**
 * @param {unknown} value
 * @returns {value is Tuple}
 */
const isObject = (value) =>
  typeof value === "object" &&
  value !== null &&
  Object.getPrototypeOf(value) === Object.prototype;

/**
 * @param {bigint} min
 * @param {bigint} max
 * @param {string} name
 * @returns {Check}
 */
const bigIntWithin = (min, max, name) => (value) => {
  const n = Number.isInteger(value) ? BigInt(Number(value)) : value;
  return typeof n === "bigint" && n >= min && n <= max ? n : not(value, name);
};

/** @type {Record<string, Check>} */
const SCALARS = {
  string: (v) => (typeof v === "string" ? v : not(v, "a string")),
  int: (v) => (Number.isSafeInteger(v) ? v : not(v, "an integer of 53 bits")),
  int64: bigIntWithin(-(2n ** 63n), 2n ** 63n - 1n, "an int64"),
  uint64: bigIntWithin(0n, 2n ** 64n - 1n, "a uint64"),
  number: (v) =>
    typeof v === "number"
      ? v
      : typeof v === "bigint"
        ? Number(v)
        : not(v, "a number"),
  boolean: (v) => (typeof v === "boolean" ? v : not(v, "a boolean")),
  bytes: (v) => (v instanceof Uint8Array ? v : not(v, "bytes")),
  object: (v) => (isObject(v) ? v : not(v, "an object")),
  any: (v) => v,
};

/**
 * @param {Type} type
 * @returns {Check}
 */
function compileType(type) {
  if (Array.isArray(type) && type.length === 1) {
    return compileArray(compileType(type[0]));
  }
  if (isObject(type)) {
    const check = compileFields(/** @type {Shape} */ (type));
    return (v) => (isObject(v) ? check({ ...v }) : not(v, "an object"));
  }
  const name = isOptional(type) ? String(type).slice(0, -1) : type;
  if (typeof name !== "string" || !Object.hasOwn(SCALARS, name)) {
    const known = Object.keys(SCALARS).join(", ");
    throw new TypeError(`${inspect(type, 1)} is not a type: use ${known}`);
  }
  return SCALARS[name];
}

/** @param {Type} type */
const isOptional = (type) => typeof type === "string" && type.endsWith("?");

/**
 * @param {Check} check
 * @returns {Check}
 */
const compileArray = (check) => (value) => {
  if (!Array.isArray(value)) {
    return not(value, "an array");
  }
  const checked = value.map(check);
  const bad = checked.findIndex((element) => element instanceof Mismatch);
  return bad < 0 ? checked : Object(checked[bad]).under(String(bad));
};

/**
 * The check changes the object in place.
 * @param {Shape} shape
 * @returns {(object: Tuple) => Tuple | Mismatch}
 */
function compileFields(shape) {
  const fields = Object.entries(shape).map(([name, type]) => ({
    name,
    check: compileType(type),
    optional: isOptional(type),
    inherited: name in Object.prototype,
  }));
  return (object) => {
    for (let i = 0; i < fields.length; i++) {
      const { name, check, optional, inherited } = fields[i];
      const value =
        inherited && !Object.hasOwn(object, name) ? undefined : object[name];
      if (optional && (value === undefined || value === null)) {
        continue;
      }
      const checked = value === undefined ? missing(object) : check(value);
      if (checked !== value) {
        if (checked instanceof Mismatch) {
          return checked.under(name);
        }
        object[name] = checked;
      }
    }
    return object;
  };
}

/** @param {Tuple} object */
function missing(object) {
  const found = Object.keys(object).slice(0, 20).join(", ");
  return new Mismatch(`is missing (found: ${found || "no fields"})`);
}

/**
 * Returns a function that checks a tuple in place, or a copy of one.
 * @param {Shape} shape
 * @returns {(checked: Tuple, original: Tuple) => void}
 */
export function compileShape(shape) {
  const check = compileFields(shape);
  return (checked, original) => {
    const result = check(checked);
    if (result !== checked) {
      throw new FieldError(original, /** @type {Mismatch} */ (result));
    }
  };
}

/** @type {WeakMap<Shape, ReturnType<typeof compileShape>>} */
const compiled = new WeakMap();

/**
 * @param {Tuple} from
 * @param {Shape} shape
 */
export function read(from, shape) {
  let check = compiled.get(shape);
  if (!check) {
    check = compileShape(shape);
    compiled.set(shape, check);
  }
  const copy = { ...from };
  check(copy, from);
  return copy;
}

/**
 * Returns a cell's value in its declared type.
 * @param {string} name
 * @param {unknown} value
 * @param {Type} type
 */
export function checkCell(name, value, type) {
  const check = compileType(type);
  const checked = value === null && isOptional(type) ? null : check(value);
  if (checked instanceof Mismatch) {
    throw new Reject(`cell ${checked.under(name)}`);
  }
  return checked;
}
