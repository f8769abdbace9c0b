// The msgpack values that JavaScript has no type for, and the objects that msgpack has none for.

export class Ext {
  /**
   * @param {number} type
   * @param {Uint8Array} data
   */
  constructor(type, data) {
    const inRange = Number.isInteger(type) && type >= -128 && type <= 127;
    if (!inRange || !(data instanceof Uint8Array)) {
      throw new TypeError(
        "Ext takes a type from -128 to 127, and a Uint8Array",
      );
    }
    this.type = type;
    this.data = data;
    Object.freeze(this);
  }
}

export class Float {
  /** @param {number} value */
  constructor(value) {
    this.value = Number(value);
  }
}

// These match runtime/encode.c.
const Form = { value: 0, properties: 1, map: 2, float: 3, ext: 4 };

/**
 * Says how to write an object that is not plain, or why it cannot be written.
 * @param {object} object
 * @returns {string | [form: number, value: unknown, ext?: number]}
 */
export function lower(object) {
  if (object instanceof Float) {
    return [Form.float, object.value];
  }
  if (object instanceof Ext) {
    return [Form.ext, object.data, object.type];
  }
  if (object instanceof Map) {
    return [Form.map, [...object].flat()];
  }
  if (object instanceof ArrayBuffer) {
    return [Form.value, new Uint8Array(object)];
  }
  if ("toJSON" in object && typeof object.toJSON === "function") {
    return [Form.value, object.toJSON()];
  }
  if (Symbol.iterator in object && !(object instanceof String)) {
    return [Form.value, Array.from(Object(object))];
  }
  const kind = Object.prototype.toString.call(object).slice(8, -1);
  return kind === "Object"
    ? [Form.properties, object]
    : `it is of type ${kind}, which is not data`;
}

/**
 * @param {object} first The entries before the first key that is not a string.
 * @param {unknown[]} rest Keys and values, in turn.
 */
export function makeMap(first, rest) {
  /** @type {Map<unknown, unknown>} */
  const map = new Map(Object.entries(first));
  for (let i = 0; i < rest.length; i += 2) {
    map.set(rest[i], rest[i + 1]);
  }
  return map;
}
