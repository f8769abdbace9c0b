import { Buffer } from "./buffer";
import { decode } from "./decode";
import { encode } from "./encode";
import { Kind, kind, readHead } from "./head";
import { Tuple } from "./tuple";

const scratch = new Buffer();

/** A msgpack extension, such as a timestamp. */
export class Extension {
  constructor(
    public code: i8,
    public data: Uint8Array,
  ) {}
}

/** A value of any type, for data whose type varies. Get one from `Tuple.get<Value>` or `Value.of`. */
@final
export class Value {
  constructor(
    private readonly owner: Tuple,
    readonly _at: usize,
    private readonly field: string,
  ) {}

  /** Wraps a copy of anything that can be emitted, so that an array or a map can mix types. */
  static of<T>(value: T): Value {
    scratch.size = 0;
    encode<T>(scratch, value);
    const bytes = new ArrayBuffer(i32(scratch.size));
    const at = changetype<usize>(bytes);
    memory.copy(at, scratch.start, scratch.size);
    return new Value(new Tuple(bytes, at, 0, 0), at, "Value.of");
  }

  static nil(): Value {
    return Value.of<string | null>(null);
  }

  get kind(): Kind {
    readHead(this._at);
    return kind;
  }

  /** Reads the value as `Tuple.get` does, and rejects its tuple in the same way. */
  as<T>(): T {
    return decode<T>(this._at, this.owner, this.field);
  }
}
