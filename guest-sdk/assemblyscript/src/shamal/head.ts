// Walks msgpack that the host has validated. `readHead` leaves its results in globals, because a
// function cannot return several without allocating.

/** The type of a Value. */
export enum Kind {
  Nil,
  Bool,
  /** An integer that fits an i64. */
  Int,
  /** An integer that is too large for an i64. */
  Uint,
  Float,
  String,
  Bytes,
  Array,
  Map,
  Extension,
}

export let kind: Kind = Kind.Nil;
/** A boolean, an integer, or the bits of an f64. */
export let bits: u64 = 0;
/** The bytes that follow the head, or the elements of an array, or the entries of a map. */
export let length: usize = 0;

/** Reads the head of the value at `at`, and returns where it ends. An extension's bytes start with its code. */
export function readHead(at: usize): usize {
  const tag = u32(load<u8>(at++));
  if (tag >= 0xc0 && tag < 0xe0) return readLongHead(tag, at);
  if (tag < 0x80 || tag >= 0xe0) return scalar(Kind.Int, i64(i8(tag)), at);
  if (tag >= 0xa0) return sized(Kind.String, tag & 31, at);
  return sized(tag < 0x90 ? Kind.Map : Kind.Array, tag & 15, at);
}

function readLongHead(tag: u32, at: usize): usize {
  if (tag === 0xc0) return scalar(Kind.Nil, 0, at);
  if (tag <= 0xc3) return scalar(Kind.Bool, tag & 1, at);
  if (tag <= 0xc6) return prefixed(Kind.Bytes, 1 << (tag - 0xc4), at);
  if (tag <= 0xc9) {
    const width = 1 << (tag - 0xc7);
    return sized(Kind.Extension, usize(bigEndian(at, width)) + 1, at + width);
  }
  if (tag === 0xca) return scalar(Kind.Float, reinterpret<u64>(f64(reinterpret<f32>(u32(bigEndian(at, 4))))), at + 4);
  if (tag === 0xcb) return scalar(Kind.Float, bigEndian(at, 8), at + 8);
  if (tag <= 0xd3) {
    const width = 1 << (tag & 3);
    const value = i64(bigEndian(at, width));
    if (tag <= 0xcf) return scalar(value < 0 ? Kind.Uint : Kind.Int, value, at + width);
    const spare = i64(64 - 8 * width);
    return scalar(Kind.Int, (value << spare) >> spare, at + width);
  }
  if (tag <= 0xd8) return sized(Kind.Extension, (1 << (tag - 0xd4)) + 1, at);
  if (tag <= 0xdb) return prefixed(Kind.String, 1 << (tag - 0xd9), at);
  return prefixed(tag <= 0xdd ? Kind.Array : Kind.Map, 2 << (tag & 1), at);
}

function bigEndian(at: usize, width: u32): u64 {
  let value: u64 = 0;
  for (let i: u32 = 0; i < width; i++) value = (value << 8) | load<u8>(at + i);
  return value;
}

function scalar(found: Kind, value: u64, end: usize): usize {
  bits = value;
  return sized(found, 0, end);
}

function prefixed(found: Kind, width: u32, at: usize): usize {
  return sized(found, usize(bigEndian(at, width)), at + width);
}

function sized(found: Kind, size: usize, end: usize): usize {
  kind = found;
  length = size;
  return end;
}

/** Returns where the value at `at` ends. */
export function skip(at: usize): usize {
  for (let left: usize = 1; left > 0; left--) {
    at = readHead(at);
    if (kind === Kind.Array) left += length;
    else if (kind === Kind.Map) left += 2 * length;
    else at += length;
  }
  return at;
}

/** Returns where the value of `key` is in the map at `at`, or 0. */
export function findKey(at: usize, key: string): usize {
  at = readHead(at);
  for (let left = length; left > 0; left--) {
    const text = readHead(at);
    const size = length;
    if (kind !== Kind.String) at = skip(at);
    else if (spells(text, size, key)) return text + size;
    else at = text + size;
    at = skip(at);
  }
  return 0;
}

function spells(at: usize, size: usize, key: string): bool {
  const units = usize(key.length);
  if (size < units) return false;
  for (let i: usize = 0; i < units; i++) {
    const unit = u32(load<u16>(changetype<usize>(key) + 2 * i));
    if (unit >= 0x80) return spellsBeyondASCII(at, size, key);
    if (unit !== u32(load<u8>(at + i))) return false;
  }
  return size === units;
}

function spellsBeyondASCII(at: usize, size: usize, key: string): bool {
  const bytes = String.UTF8.encode(key);
  return usize(bytes.byteLength) === size && memory.compare(at, changetype<usize>(bytes), size) === 0;
}
