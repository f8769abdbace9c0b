import { decode } from "./decode";
import { Cause, Exchange, executing, Failure, reject } from "./failure";
import { findKey, Kind, kind, length, readHead, skip } from "./head";
import { panic } from "./host";
import { flush, writeFail } from "./records";
import { currentTask, Input } from "./task";

const MAX_NAMES_SHOWN = 16;

/** A map of field name to value. It may be kept, and keeps its whole batch in memory. */
@final
export class Tuple {
  _settled: bool = false;
  /** Says that it is a key, or holds a cell's value. */
  _isState: bool = false;
  _exchange: Exchange | null = null;

  constructor(
    /** Keeps `_at` alive. */
    readonly _memory: ArrayBuffer,
    readonly _at: usize,
    /** 0 for a map that is no input, such as the config. */
    readonly _id: u64,
    readonly _input: i32,
  ) {}

  /**
   * Returns a copy of a field as T: bool, any number type, string, Uint8Array, Extension, Value, or an
   * Array or a Map of these. A nullable T reads nil as null.
   * If the field is missing or is no T, this does not return: `execute` ends and the tuple is rejected.
   */
  get<T>(name: string): T {
    const at = findKey(this._at, name);
    if (at === 0) this.refuseMissing(name);
    return decode<T>(at, this, name);
  }

  /** The same, but returns `fallback` for a field that is missing or nil. */
  getOr<T>(name: string, fallback: T): T {
    const at = findKey(this._at, name);
    if (at === 0) return fallback;
    readHead(at);
    return kind === Kind.Nil ? fallback : decode<T>(at, this, name);
  }

  /** Reports whether there is such a field, even a nil one. */
  has(name: string): bool {
    return findKey(this._at, name) !== 0;
  }

  /** Returns the names of the fields, in order. */
  keys(): string[] {
    const names: string[] = [];
    let at = readHead(this._at);
    for (let left = length; left > 0; left--, at = skip(skip(at))) {
      const text = readHead(at);
      if (kind === Kind.String) names.push(String.UTF8.decodeUnsafe(text, length));
    }
    return names;
  }

  /** The stream that the tuple came from. */
  get input(): Input {
    if (this._id === 0) panic(`${this._isState ? "a key" : "the config"} came from no input`);
    return currentTask().inputs[this._input];
  }

  _unclaimedFailure(): Failure | null {
    const exchange = this._exchange;
    return exchange === null ? null : exchange._unclaimedFailure();
  }

  _refuse(field: string, problem: string): void {
    if (this._isState) reject(`state field "${field}" ${problem}`);
    if (this._id === 0) panic(`${this === currentTask().config ? "config key" : "value"} "${field}" ${problem}`);
    const why = `field "${field}" ${problem}`;
    if (this._id === executing) reject(why);
    // The code that was cut short was working on another tuple, and its state cannot be trusted.
    if (!this._settled) {
      writeFail(this._id, Cause.Reject, why);
      flush();
    }
    panic(`${why}, in a tuple that was kept or settled: read its fields first, in execute`);
  }

  private refuseMissing(name: string): void {
    const names = this.keys();
    const more = names.length > MAX_NAMES_SHOWN ? ", ..." : "";
    const found = names.length > 0 ? names.slice(0, MAX_NAMES_SHOWN).join(", ") + more : "nothing";
    this._refuse(name, `is missing (found: ${found})`);
  }
}
