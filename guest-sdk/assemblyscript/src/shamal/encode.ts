// Turns AssemblyScript's types into msgpack.
import { Buffer } from "./buffer";
import { skip } from "./head";
import { Tuple } from "./tuple";
import { Extension, Value } from "./value";

export function encode<T>(to: Buffer, value: T): void {
  if (isBoolean<T>()) to.put<u8>(value ? 0xc3 : 0xc2);
  else if (isInteger<T>()) {
    if (isSigned<T>()) encodeSigned(to, i64(value));
    else encodeUnsigned(to, u64(value));
  } else if (isFloat<T>()) tagged(to, 0xcb, reinterpret<u64>(f64(value)), 8);
  else if (changetype<usize>(value) === 0) to.put<u8>(0xc0);
  else encodeObject(to, changetype<nonnull<T>>(value));
}

function encodeObject<T>(to: Buffer, value: T): void {
  if (isString<T>()) encodeText(to, changetype<string>(value));
  else if (value instanceof Uint8Array) {
    lengthHead(to, 0xc4, value.length);
    to.copy(value.dataStart, value.length);
  } else if (idof<T>() === idof<Value>()) {
    const at = changetype<Value>(value)._at;
    to.copy(at, skip(at) - at);
  } else if (idof<T>() === idof<Tuple>()) {
    const at = changetype<Tuple>(value)._at;
    to.copy(at, skip(at) - at);
  } else if (idof<T>() === idof<Extension>()) encodeExtension(to, changetype<Extension>(value));
  else if (isArrayLike<T>()) {
    countHead(to, 0x90, 0xdc, value.length);
    for (let i = 0; i < value.length; i++) encode(to, value[i]);
  } else if (value instanceof Map) {
    const keys = value.keys();
    const values = value.values();
    mapHead(to, keys.length);
    for (let i = 0; i < keys.length; i++) {
      encode(to, keys[i]);
      encode(to, values[i]);
    }
  } else ERROR("shamal: write a bool, number, string, Uint8Array, array, Map, Extension, Value or Tuple");
}

export function mapHead(to: Buffer, count: u32): void {
  countHead(to, 0x80, 0xde, count);
}

export function encodeText(to: Buffer, text: string): void {
  // Guess that it is ASCII, whose size is known without a pass over it.
  const start = to.size;
  const units = u32(text.length);
  if (units < 32) to.put<u8>(u8(0xa0 | units));
  else lengthHead(to, 0xd9, units);
  if (narrow(to.add(units), changetype<usize>(text), units)) return;
  to.size = start;
  textHead(to, String.UTF8.byteLength(text));
  to.text(text);
}

/**
 * Copies UTF-16 units to bytes, four at a time, and reports whether all were ASCII. A last, partial
 * step stays within the string's aligned block and the buffer's slack.
 */
function narrow(to: usize, from: usize, units: u32): bool {
  let seen: u64 = 0;
  for (let i: u32 = 0; i < units; i += 4) {
    let four = load<u64>(from + 2 * i);
    if (units - i < 4) four &= (u64(1) << u64(16 * (units - i))) - 1;
    seen |= four;
    four |= four >> 8;
    store<u32>(to + i, u32(four & 0xffff) | (u32(four >> 32) << 16));
  }
  return (u32(seen | (seen >> 32)) & 0xff80_ff80) === 0;
}

function encodeExtension(to: Buffer, extension: Extension): void {
  const size = extension.data.length;
  if (size <= 16 && popcnt(size) === 1) to.put<u8>(u8(0xd4 + ctz(size)));
  else lengthHead(to, 0xc7, size);
  to.put<i8>(extension.code);
  to.copy(extension.data.dataStart, size);
}

function encodeUnsigned(to: Buffer, value: u64): void {
  if (value < 0x80) to.put<u8>(u8(value));
  else if (value <= 0xffff_ffff) lengthHead(to, 0xcc, u32(value));
  else tagged(to, 0xcf, value, 8);
}

function encodeSigned(to: Buffer, value: i64): void {
  if (value >= 0) encodeUnsigned(to, value);
  else if (value >= -32) to.put<i8>(i8(value));
  else if (value >= -0x80) tagged(to, 0xd0, value, 1);
  else if (value >= -0x8000) tagged(to, 0xd1, value, 2);
  else if (value >= i64(i32.MIN_VALUE)) tagged(to, 0xd2, value, 4);
  else tagged(to, 0xd3, value, 8);
}

function textHead(to: Buffer, size: u32): void {
  if (size < 32) to.put<u8>(u8(0xa0 | size));
  else lengthHead(to, 0xd9, size);
}

function countHead(to: Buffer, shortTag: u32, tag: u32, count: u32): void {
  if (count < 16) to.put<u8>(u8(shortTag | count));
  else if (count <= 0xffff) tagged(to, tag, count, 2);
  else tagged(to, tag + 1, count, 4);
}

/** Writes `value` in 1, 2 or 4 bytes, after `tag` or one of the two that follow it. */
function lengthHead(to: Buffer, tag: u32, value: u32): void {
  if (value <= 0xff) tagged(to, tag, value, 1);
  else if (value <= 0xffff) tagged(to, tag + 1, value, 2);
  else tagged(to, tag + 2, value, 4);
}

function tagged(to: Buffer, tag: u32, value: u64, width: u32): void {
  const at = to.add(1 + width);
  store<u8>(at, tag);
  store<u64>(at + 1, bswap<u64>(value << u64(64 - 8 * width)));
}
