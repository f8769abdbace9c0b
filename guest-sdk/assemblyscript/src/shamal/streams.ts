import { encode, encodeText, mapHead } from "./encode";
import { panic } from "./host";
import { begin, end, handOverFailsAtOnce, Op, records } from "./records";
import { Value } from "./value";

const DEFAULT = "default";
const MAX_STREAMS = 256;

let defaultIndex = -1;

/** The streams that a component emits on. If it declares none, it has "default". */
@final
export class Streams {
  private names: string[] = [];
  private declarations: Map<string, Value>[] = [];
  private sealed: bool = false;
  private stateful: bool = false;

  /** Declares a stream. Its fields are optional, and let `shamal validate` check groupings. */
  stream(name: string, fields: string[] = []): Streams {
    if (this.sealed) panic(`stream "${name}" is declared too late: declare it at the top level, with register`);
    if (this.names.includes(name)) panic(`stream "${name}" is declared twice`);
    if (this.names.length === MAX_STREAMS) panic(`stream "${name}" is past the limit of ${MAX_STREAMS} streams`);
    const declaration = new Map<string, Value>().set("name", Value.of(name));
    if (fields.length > 0) declaration.set("fields", Value.of(fields));
    if (name === DEFAULT) defaultIndex = this.names.length;
    this.names.push(name);
    this.declarations.push(declaration);
    return this;
  }

  /** Declares that the bolt keeps state. Every input must then be grouped by `fields` or `global`. */
  keepsState(): Streams {
    if (this.sealed) panic("state is declared too late: declare it at the top level, with register");
    this.stateful = true;
    handOverFailsAtOnce();
    return this;
  }

  _seal(): void {
    if (this.names.length === 0) this.stream(DEFAULT);
    this.sealed = true;
  }

  _index(name: string): i32 {
    const index = this.names.indexOf(name);
    if (index < 0) panic(`stream "${name}" is not declared (declared: ${this.names.join(", ")})`);
    return index;
  }

  _describe(kind: string): void {
    const start = begin(Op.Description, 0, 0);
    mapHead(records, this.stateful ? 3 : 2);
    if (this.stateful) {
      encodeText(records, "state");
      encode(records, true);
    }
    encodeText(records, "kind");
    encodeText(records, kind);
    encodeText(records, "streams");
    encode(records, this.declarations);
    end(start);
  }
}

export const streams = new Streams();

export function defaultStream(): i32 {
  return defaultIndex >= 0 ? defaultIndex : streams._index(DEFAULT);
}
