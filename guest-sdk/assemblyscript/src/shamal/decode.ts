// Turns msgpack into AssemblyScript's types. `owner` and `field` say whom to blame for a wrong one.
import { bits, Kind, kind, length, readHead, skip } from "./head";
import { Tuple } from "./tuple";
import { Extension, Value } from "./value";

const KIND_NAMES: StaticArray<string> = [
  "nil",
  "a boolean",
  "an integer",
  "an integer",
  "a float",
  "a string",
  "binary",
  "an array",
  "a map",
  "an extension",
];
const TWO_TO_THE_63: f64 = 2.0 ** 63;

export function decode<T>(at: usize, owner: Tuple, field: string): T {
  const body = readHead(at);
  if (isBoolean<T>()) {
    if (kind !== Kind.Bool) mismatch(owner, field, "a boolean");
    return <T>(bits !== 0);
  } else if (isInteger<T>()) {
    return decodeInteger<T>(owner, field);
  } else if (isFloat<T>()) {
    if (kind === Kind.Int) return <T>i64(bits);
    if (kind === Kind.Uint) return <T>bits;
    if (kind !== Kind.Float) mismatch(owner, field, "a number");
    return <T>reinterpret<f64>(bits);
  } else {
    if (isNullable<T>()) {
      if (kind === Kind.Nil) return changetype<T>(0);
    }
    return decodeObject<nonnull<T>>(at, body, owner, field);
  }
}

function decodeObject<T>(at: usize, body: usize, owner: Tuple, field: string): T {
  const size = length;
  if (isString<T>()) {
    if (kind !== Kind.String && kind !== Kind.Bytes) mismatch(owner, field, "a string");
    return changetype<T>(decodeText(body, size, owner, field));
  } else if (idof<T>() === idof<Uint8Array>()) {
    if (kind !== Kind.String && kind !== Kind.Bytes) mismatch(owner, field, "binary");
    return changetype<T>(copyBytes(body, size));
  } else if (idof<T>() === idof<Value>()) {
    return changetype<T>(new Value(owner, at, field));
  } else if (idof<T>() === idof<Extension>()) {
    if (kind !== Kind.Extension) mismatch(owner, field, "an extension");
    return changetype<T>(new Extension(load<i8>(body), copyBytes(body + 1, size - 1)));
  } else if (isArray<T>()) {
    if (kind !== Kind.Array) mismatch(owner, field, "an array");
    const array = instantiate<T>(i32(size));
    for (let i = 0; i < i32(size); i++, body = skip(body)) array[i] = decode<valueof<T>>(body, owner, field);
    return array;
  } else if (changetype<T>(0) instanceof Map) {
    if (kind !== Kind.Map) mismatch(owner, field, "a map");
    const map = instantiate<T>();
    fillMap(map, body, size, owner, field);
    return map;
  } else {
    ERROR("shamal: read a bool, number, string, Uint8Array, Array, Map, Extension or Value");
    return changetype<T>(0);
  }
}

function fillMap<K, V>(map: Map<K, V>, at: usize, size: usize, owner: Tuple, field: string): void {
  for (let left = size; left > 0; left--) {
    const value = skip(at);
    map.set(decode<K>(at, owner, field), decode<V>(value, owner, field));
    at = skip(value);
  }
}

function decodeInteger<T>(owner: Tuple, field: string): T {
  let value = bits;
  let negative = kind === Kind.Int && i64(value) < 0;
  if (kind === Kind.Float) {
    const real = reinterpret<f64>(value);
    if (real !== trunc(real) || real < -TWO_TO_THE_63 || real >= 2 * TWO_TO_THE_63) misfit(owner, field, nameof<T>());
    negative = real < 0;
    value = negative ? u64(i64(real)) : u64(real);
  } else if (kind !== Kind.Int && kind !== Kind.Uint) {
    mismatch(owner, field, "an integer");
  }
  const narrowed = <T>value;
  if (u64(i64(narrowed)) !== value || narrowed < 0 !== negative) misfit(owner, field, nameof<T>());
  return narrowed;
}

function decodeText(at: usize, size: usize, owner: Tuple, field: string): string {
  const text = changetype<string>(__new(2 * size, idof<string>()));
  let seen: u32 = 0;
  for (let i: usize = 0; i < size; i++) {
    const byte = load<u8>(at + i);
    seen |= byte;
    store<u16>(changetype<usize>(text) + 2 * i, byte);
  }
  if (seen < 0x80) return text;

  // The library's decoder garbles what is not UTF-8, and then the text does not encode back.
  const decoded = String.UTF8.decodeUnsafe(at, size);
  const encoded = String.UTF8.encode(decoded, false, String.UTF8.ErrorMode.REPLACE);
  if (usize(encoded.byteLength) !== size || memory.compare(at, changetype<usize>(encoded), size) !== 0) {
    owner._refuse(field, "is not UTF-8: read it as a Uint8Array");
  }
  return decoded;
}

function copyBytes(at: usize, size: usize): Uint8Array {
  const bytes = new Uint8Array(i32(size));
  memory.copy(bytes.dataStart, at, size);
  return bytes;
}

function mismatch(owner: Tuple, field: string, wanted: string): void {
  owner._refuse(field, `has ${KIND_NAMES[kind]} where ${wanted} is needed`);
}

function misfit(owner: Tuple, field: string, type: string): void {
  owner._refuse(field, `has a number that does not fit ${type}`);
}
