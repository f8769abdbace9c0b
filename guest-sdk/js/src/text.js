// The web's TextEncoder and TextDecoder, for UTF-8.
import { host } from "./host.js";

const NO_BYTES = new Uint8Array();

/** @param {number} byte */
const continues = (byte) => (byte & 0xc0) === 0x80;

/** @param {ArrayBuffer | ArrayBufferView} data */
export function bytesOf(data) {
  if (ArrayBuffer.isView(data)) {
    return new Uint8Array(data.buffer, data.byteOffset, data.byteLength);
  }
  if (!(data instanceof ArrayBuffer)) {
    throw new TypeError("expected an ArrayBuffer, or a view of one");
  }
  return new Uint8Array(data);
}

export class TextEncoder {
  encoding = "utf-8";

  encode(text = "") {
    return host.encodeText(text);
  }

  /**
   * @param {string} text
   * @param {Uint8Array} into
   */
  encodeInto(text, into) {
    const bytes = host.encodeText(text);
    let written = Math.min(bytes.length, into.length);
    while (continues(bytes[written])) {
      written--;
    }
    const fitting = bytes.subarray(0, written);
    into.set(fitting);
    return { read: host.decodeText(fitting).length, written };
  }
}

/**
 * Where the last character starts if it is cut short, or else the length.
 * @param {Uint8Array} bytes
 */
function wholeLength(bytes) {
  for (let have = 1; have <= Math.min(3, bytes.length); have++) {
    const byte = bytes[bytes.length - have];
    if (!continues(byte)) {
      const needed = Math.clz32(~(byte << 24));
      return bytes.length - (needed > have ? have : 0);
    }
  }
  return bytes.length;
}

export class TextDecoder {
  encoding = "utf-8";
  #held = NO_BYTES;
  #started = false;

  constructor(label = "utf-8", { fatal = false, ignoreBOM = false } = {}) {
    if (!/^\s*(unicode-1-1-)?utf-?8\s*$/i.test(label)) {
      throw new RangeError(`TextDecoder reads only UTF-8, not ${label}`);
    }
    this.fatal = fatal;
    this.ignoreBOM = ignoreBOM;
  }

  /** @param {ArrayBuffer | ArrayBufferView} data */
  decode(data = NO_BYTES, { stream = false } = {}) {
    const bytes = this.#takeWhole(bytesOf(data), stream);
    // QuickJS lets encoded surrogates through.
    const text = host.decodeText(bytes).toWellFormed();
    if (this.fatal && text.includes("\ufffd")) {
      const again = host.encodeText(text);
      if (
        again.length !== bytes.length ||
        again.some((b, i) => b !== bytes[i])
      ) {
        throw new TypeError("the data is not valid UTF-8");
      }
    }
    const dropMark = !this.#started && !this.ignoreBOM && text[0] === "\ufeff";
    this.#started = stream && (this.#started || text !== "");
    return dropMark ? text.slice(1) : text;
  }

  /**
   * @param {Uint8Array} chunk
   * @param {boolean} stream
   */
  #takeWhole(chunk, stream) {
    let bytes = chunk;
    if (this.#held.length > 0) {
      bytes = new Uint8Array(this.#held.length + chunk.length);
      bytes.set(this.#held);
      bytes.set(chunk, this.#held.length);
    }
    const end = stream ? wholeLength(bytes) : bytes.length;
    this.#held = stream ? bytes.slice(end) : NO_BYTES;
    return bytes.subarray(0, end);
  }
}
