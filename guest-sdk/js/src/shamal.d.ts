/** A tuple is a plain object, and yours to keep or change. */
export type Tuple = Record<string, unknown>;

interface Scalars {
  string: string;
  /** A whole number within ±(2^53 - 1). */
  int: number;
  int64: bigint;
  uint64: bigint;
  number: number;
  boolean: boolean;
  bytes: Uint8Array;
  object: Tuple;
  any: unknown;
}

/** A type's name, the same with `?` if it may be missing or null, `[type]` for an array, or a nested shape. */
export type Type =
  keyof Scalars | `${keyof Scalars}?` | readonly [Type] | Shape;

/** The fields that an object must have. It may have others too. */
export interface Shape {
  readonly [field: string]: Type;
}

/** The value that passes the check for T. */
export type Checked<T> = T extends keyof Scalars
  ? Scalars[T]
  : T extends `${infer Name extends keyof Scalars}?`
    ? Scalars[Name] | null | undefined
    : T extends readonly [infer Element]
      ? Checked<Element>[]
      : { -readonly [Field in keyof T]: Checked<T[Field]> } & Tuple;

/** Returns a copy of a tuple or of the config, checked. Throws a Reject that names a missing or mistyped field. */
export function read<const S extends Shape>(from: Tuple, shape: S): Checked<S>;

/** Throw it to make the message a dead letter at once. */
export class Reject extends Error {}

/** Throw it to have the message replayed at no cost in attempts. */
export class Unavailable extends Error {}

/** Stops the instance, with this message and the stack. Nothing can catch it. */
export function panic(message: unknown): never;

/** A msgpack extension. */
export class Ext {
  /** @param type From -128 to 127. */
  constructor(type: number, data: Uint8Array);
  readonly type: number;
  readonly data: Uint8Array;
}

/** A number that is emitted as a float even if it is whole. */
export class Float {
  constructor(value: number);
  readonly value: number;
}

/** Reads a file under the component's `mounts`, or a range of it. Past the end it returns fewer bytes. */
export function readFile(
  path: string,
  range?: { offset?: number; length?: number },
): Uint8Array;

export type HeadersInit =
  Record<string, string> | Iterable<readonly [string, string]>;

export interface RequestOptions {
  /** `GET` by default. */
  method?: string;
  headers?: HeadersInit;
  body?: string | ArrayBuffer | ArrayBufferView | null;
  /** Milliseconds for the whole exchange: 10,000 by default, and 60,000 at most. */
  timeout?: number;
  redirect?: "follow";
}

export interface Request extends RequestOptions {
  /** Put a tuple's text in it with `encodeURIComponent`. */
  url: string;
}

/** Names match in any case. Repeated values are joined by ", ". */
export interface ResponseHeaders extends Iterable<[string, string]> {
  get(name: string): string | null;
  has(name: string): boolean;
  forEach(visit: (value: string, name: string) => void): void;
  entries(): IterableIterator<[string, string]>;
  keys(): IterableIterator<string>;
  values(): IterableIterator<string>;
}

/** What a server answered, whatever its status. Its body may be read any number of times. */
export interface Response {
  readonly status: number;
  /** Whether the status is 2xx. */
  readonly ok: boolean;
  /** Always empty. */
  readonly statusText: string;
  readonly headers: ResponseHeaders;
  /** Returns the response if it is `ok`. Throws an Unavailable for 408, 429 and 5xx, and a Reject for the rest. */
  check(): Response;
  text(): Promise<string>;
  json(): Promise<unknown>;
  bytes(): Promise<Uint8Array>;
  arrayBuffer(): Promise<ArrayBuffer>;
}

/** The global `fetch`, with the types of what it adds. Without a response, it rejects with a Reject or an Unavailable. */
export function fetch(
  target: string | Request,
  options?: RequestOptions,
): Promise<Response>;

export interface Pending {
  /** Blocks until the response is there. Without one, it throws a Reject or an Unavailable. */
  wait(): Response;
  /** Gives the request up, unless it has been waited for. The server may have acted on it. */
  cancel(): void;
}

/** Starts a request that may outlive the handler. With 256 unfinished, it first waits for the oldest. */
export function send(
  target: string | Request,
  options?: RequestOptions,
): Pending;

export interface Input {
  readonly component: string;
  readonly stream: string;
}

/** One running instance of a component. */
export interface Task {
  readonly topology: string;
  readonly component: string;
  /** From 0 to below `tasks`. */
  readonly index: number;
  readonly tasks: number;
  readonly config: Tuple;
  readonly inputs: readonly Input[];
  readonly args: readonly string[];
  readonly env: Readonly<Record<string, string | undefined>>;
  /** For a spout that resumes, the cursor to go on after. */
  readonly cursor: string | undefined;
  /** How many tasks a direct emit on this stream can choose from. */
  directTasks(stream?: string): number;
  /** Adds to a counter; 1 by default. */
  count(name: string, amount?: number): void;
  gauge(name: string, value: number): void;
}

export interface Route {
  /** A declared stream; `default` by default. */
  stream?: string;
  /** The receiving task, for a direct emit. */
  task?: number;
}

/** The cells of the current key: in `execute` that of the input, and otherwise the one that `keys` gave last. */
export interface State {
  /** Returns a copy of a cell's value, or undefined if it has none. */
  get(name: string): unknown;
  /** The same, checked. Throws a Reject that names a mistyped cell. */
  get<const T extends Type>(name: string, type: T): Checked<T> | undefined;
  /** Sets a cell to anything that a field can be. With `ttl`, it expires after that many milliseconds, 1 at least. */
  put(name: string, value: unknown, options?: { ttl?: number }): void;
  delete(name: string): void;
  /** In `tick`, `drain` and `finish`, walks the task's keys, each a tuple of the grouping fields. Walks cannot be nested. */
  keys(): IterableIterator<Tuple>;
}

interface BoltTask extends Task {
  /** For a bolt with `state: true`. */
  readonly state: State;
  /** Where the tuple being executed came from. */
  readonly input: Input | undefined;
  /** Hands over what is buffered, now. */
  flush(): void;
  /** In `execute`, waits for the answer to the tuple's `request`, as `Pending.wait` does. Undefined if it gave none. */
  response(): Response | undefined;
}

export interface Output extends BoltTask {
  /** In `execute`, the tuple is anchored to the input unless `anchored` is false. */
  emit(tuple: object, options?: Route & { anchored?: boolean }): void;
  /** Starts the input's `message_timeout` again. */
  extend(): void;
}

/** Its methods take the very objects that `execute` was given, not copies. */
export interface RichOutput extends BoltTask {
  emit(tuple: object, options?: Route & { anchors?: readonly Tuple[] }): void;
  ack(tuples: Tuple | readonly Tuple[]): void;
  /** A Reject or an Unavailable sets the cause, as if it were thrown. */
  fail(tuples: Tuple | readonly Tuple[], reason: unknown): void;
  extend(tuples: Tuple | readonly Tuple[]): void;
}

export interface MessageOptions extends Route {
  /** Means "go on after this message". */
  cursor?: string;
  /** From 0 to 2^64 - 1. The spout's `verdict` hears the outcome. */
  id?: bigint;
  /** False sends the message at most once. */
  tracked?: boolean;
}

export interface Source extends Task {
  /** How many more messages go without blocking. */
  readonly room: number;
  emit(tuple: object, options?: MessageOptions): void;
  /** Stores input that cannot be made a tuple as a dead letter. */
  badInput(input: {
    origin: string;
    reason: string;
    raw: string | Uint8Array;
    cursor?: string;
  }): void;
  progress(done: number, total: number): void;
  /** Asks for a pause before the next call. */
  wait(milliseconds: number): void;
  /** Says that the input has ended. */
  end(): void;
}

/** A handler may be async: its promise is awaited. Any other result is ignored. */
type Handler<Args extends unknown[]> = (...args: Args) => unknown;

export interface Definition {
  /** The fields of the stream `default`. */
  fields?: readonly string[];
  /** Other streams, with their fields. With these and no `fields`, there is no default stream. */
  streams?: Readonly<Record<string, readonly string[]>>;
  open?: Handler<[task: Task]>;
  close?: Handler<[task: Task]>;
}

type Wanted = string | Request | null | undefined;

export interface BoltDefinition<S, Out> extends Definition {
  /** A tuple that does not fit is rejected, and `execute` does not see it. */
  input?: S;
  /** Says that the bolt uses `out.state`. Every input must then be grouped by `fields` or `global`. */
  state?: boolean;
  /**
   * Says what to fetch for a copy of a tuple, up to 64 tuples ahead of `execute`, so that their requests overlap.
   * If it throws, the tuple fails and is not executed.
   */
  request?: (tuple: Checked<S>, task: Task) => Wanted | Promise<Wanted>;
  execute: Handler<[tuple: Checked<S>, out: Out]>;
  tick?: Handler<[out: Out]>;
  drain?: Handler<[out: Out]>;
  finish?: Handler<[out: Out]>;
}

export interface SpoutDefinition extends Definition {
  next: Handler<[out: Source]>;
  verdict?: Handler<[id: bigint, acked: boolean, task: Task]>;
  activate?: Handler<[task: Task]>;
  deactivate?: Handler<[task: Task]>;
}

/** What a script exports as its default. */
export interface Component {
  readonly kind: "bolt" | "spout";
}

/** A bolt whose input is acked when `execute` returns, and failed if it throws. */
export function bolt<const S extends Shape = Record<never, never>>(
  definition: BoltDefinition<S, Output>,
): Component;

/** A bolt that may keep its tuples, and anchors, acks and fails them itself. */
export function richBolt<const S extends Shape = Record<never, never>>(
  definition: BoltDefinition<S, RichOutput>,
): Component;

export function spout(definition: SpoutDefinition): Component;
