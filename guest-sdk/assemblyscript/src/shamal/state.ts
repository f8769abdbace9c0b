// The cells that the host keeps for each key of a bolt's input.
import { Buffer } from "./buffer";
import { decode } from "./decode";
import { encode } from "./encode";
import { Kind, kind, readHead } from "./head";
import { panic } from "./host";
import { state_get, state_next, state_put } from "./imports/shamal";
import { Tuple } from "./tuple";
import { Value } from "./value";

/** The room that a value or a key is first asked for with. A larger one takes a second call to the host. */
const SMALL: usize = 1024;

/** The cells of the current key: in `execute` that of the input, and otherwise the one that `Keys` gave last. */
@final
export class State {
  /** A cell's name, then its value; or a key. */
  private buffer: Buffer = new Buffer();
  /** Takes the blame for a value that is read where it lies. */
  private owner: Tuple = stateTuple(new ArrayBuffer(0));
  /** How many walks have begun. The host keeps the place of the last alone. */
  _walks: u32 = 0;

  /** Returns a copy of a cell's value, or null if it has none. */
  get(name: string): Value | null {
    const at = this.read(name);
    if (at === 0) return null;
    const owner = this.copyFrom(at);
    return new Value(owner, owner._at, name);
  }

  /** Reads a cell as `Tuple.getOr` reads a field: a mistyped one ends `execute` and rejects the tuple. */
  getOr<T>(name: string, fallback: T): T {
    const at = this.read(name);
    if (at === 0) return fallback;
    readHead(at);
    if (kind === Kind.Nil) return fallback;
    if (!isReference<T>() || isString<T>()) return decode<T>(at, this.owner, name);
    const owner = this.copyFrom(at);
    return decode<T>(owner._at, owner, name);
  }

  /** Sets a cell to anything that `Output.set` takes. It does not expire. */
  put<T>(name: string, value: T): void {
    this.write<T>(name, value, 0);
  }

  /** Sets a cell to a value that expires after `milliseconds`, or after 1 if that is less. */
  putFor<T>(name: string, value: T, milliseconds: i64): void {
    this.write<T>(name, value, max<i64>(milliseconds, 1));
  }

  delete(name: string): void {
    const size = this.begin(name);
    state_put(this.buffer.start, size, 0, 0, 0);
  }

  /** Begins a walk over the task's keys, in `tick`, `drain` or `finish`. Walks cannot be nested. */
  keys(): Keys {
    return new Keys(this, ++this._walks);
  }

  _move(first: bool): Tuple | null {
    const buffer = this.buffer;
    let size = SMALL;
    do {
      buffer.size = 0;
      size = state_next(first, buffer.add(size), size);
    } while (size > buffer.size);
    buffer.size = size;
    return size === 0 ? null : this.copyFrom(buffer.start);
  }

  private begin(name: string): usize {
    this.buffer.size = 0;
    return this.buffer.text(name);
  }

  /** Returns where the value is, at the end of the buffer, or 0. */
  private read(name: string): usize {
    const buffer = this.buffer;
    const nameSize = this.begin(name);
    let size = SMALL;
    do {
      buffer.size = nameSize;
      const at = buffer.add(size);
      size = state_get(buffer.start, nameSize, at, size);
    } while (nameSize + size > buffer.size);
    buffer.size = nameSize + size;
    return size === 0 ? 0 : buffer.start + nameSize;
  }

  private write<T>(name: string, value: T, milliseconds: i64): void {
    const buffer = this.buffer;
    const nameSize = this.begin(name);
    encode<T>(buffer, value);
    state_put(buffer.start, nameSize, buffer.start + nameSize, buffer.size - nameSize, milliseconds);
  }

  private copyFrom(at: usize): Tuple {
    const bytes = new ArrayBuffer(i32(this.buffer.start + this.buffer.size - at));
    memory.copy(changetype<usize>(bytes), at, bytes.byteLength);
    return stateTuple(bytes);
  }
}

/** A walk over the task's keys, in an order that means nothing. */
@final
export class Keys {
  private started: bool = false;
  private ended: bool = false;

  constructor(
    private readonly state: State,
    private readonly walk: u32,
  ) {}

  /** Moves to the next key, and returns it as a tuple of the grouping fields, or null after the last. */
  next(): Tuple | null {
    if (this.walk !== this.state._walks) panic("walks over keys cannot be nested: end one first");
    if (this.ended) return null;
    const key = this.state._move(!this.started);
    this.started = true;
    this.ended = key === null;
    return key;
  }
}

function stateTuple(bytes: ArrayBuffer): Tuple {
  const tuple = new Tuple(bytes, changetype<usize>(bytes), 0, 0);
  tuple._isState = true;
  return tuple;
}

let state: State | null = null;

export function currentState(): State {
  if (state === null) state = new State();
  return changetype<State>(state);
}
