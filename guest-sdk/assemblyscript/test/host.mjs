// Just enough of a host to run the guests beside it.
import { readFileSync } from "node:fs";

export const load = (name) => new WebAssembly.Module(readFileSync(`${process.env.GUESTS}/${name}.wasm`));
const guest = load("guest");
const [OPEN, EXECUTE, FINISH] = [2, 3, 6];
const [EMIT, ACK, FAIL] = [1, 2, 3];
export const NOW = 1_700_000_000_123;

/** Encodes short strings, small integers, and arrays and maps of them. A Buffer is msgpack already. */
export function pack(value) {
  if (Buffer.isBuffer(value)) return value;
  if (value === null) return Buffer.of(0xc0);
  if (typeof value === "number") return Buffer.of(value);
  if (typeof value === "string") return Buffer.concat([Buffer.of(0xa0 + Buffer.byteLength(value)), Buffer.from(value)]);
  if (Array.isArray(value)) return Buffer.concat([Buffer.of(0x90 + value.length), ...value.map(pack)]);
  const entries = Object.entries(value);
  return Buffer.concat([Buffer.of(0x80 + entries.length), ...entries.flat().map(pack)]);
}

export class Host {
  logs = [];
  #nextId = 1;
  #payload;
  #payloadAt;
  #result;
  #exports;

  /** `imports` takes a view of memory and what the call has handed over so far, and returns further imports. */
  constructor(module = guest, imports = () => ({})) {
    const view = (at, size) => Buffer.from(this.#exports.memory.buffer, at, size);
    this.#exports = new WebAssembly.Instance(module, {
      shamal: {
        ...imports(view, () => this.#result),
        input: (at, size) => {
          this.#payloadAt = at;
          this.#payload.copy(view(at, size));
        },
        output: (at, size) => this.#record(Buffer.from(view(at, size))),
        log: (_level, at, size) => this.logs.push(view(at, size).toString()),
        abort: (at, size) => {
          throw new Error(view(at, size).toString());
        },
      },
      wasi_snapshot_preview1: {
        clock_time_get: (_clock, _precision, at) => void view(at, 8).writeBigUInt64LE(BigInt(NOW) * 1_000_000n),
        random_get: (at, size) => void view(at, size).fill(7),
      },
    }).exports;
    this.#exports._initialize();
    this.#call(OPEN, pack({ topology: "t", component: "c", task: 0, tasks: 1, config: {} }));
  }

  /** The index in its batch of the tuple that is being executed. */
  get position() {
    return Buffer.from(this.#exports.memory.buffer).readUInt32LE(this.#payloadAt + 16);
  }

  get memorySize() {
    return this.#exports.memory.buffer.byteLength;
  }

  execute(tuples) {
    const packed = tuples.map(pack);
    const header = Buffer.alloc(28 + 4 * packed.length);
    header.writeBigUInt64LE(BigInt(this.#nextId));
    header.writeUInt32LE(packed.length, 8);
    header.writeUInt32LE(28, 20);
    header.writeUInt32LE(header.length, 24);
    let end = 0;
    for (const [i, tuple] of packed.entries()) {
      end += tuple.length;
      header.writeUInt32LE(end, 28 + 4 * i);
    }
    this.#nextId += packed.length;
    return this.#call(EXECUTE, Buffer.concat([header, ...packed]));
  }

  finish() {
    return this.#call(FINISH, Buffer.of());
  }

  #call(call, payload) {
    this.#payload = payload;
    this.#result = { emits: [], acks: [], fails: [] };
    this.#exports.shamal_call_v1(call, payload.length);
    return this.#result;
  }

  #record(records) {
    for (let at = 0; at < records.length; at += 8 + records.readUInt32LE(at + 4)) {
      const body = records.subarray(at + 8, at + 8 + records.readUInt32LE(at + 4));
      if (records[at] === EMIT) this.#result.emits.push(body.subarray(8 + 8 * body.readUInt32LE(4)));
      if (records[at] === ACK) this.#result.acks.push([body.readUInt32LE(0), body.readUInt32LE(8)]);
      if (records[at] === FAIL) this.#result.fails.push(body.subarray(8).toString());
    }
  }
}
