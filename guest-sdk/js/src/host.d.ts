// What runtime/*.c gives the SDK. None of it is public.
import type { Input, Tuple } from "./shamal.js";

export interface Context {
  topology: string;
  component: string;
  task: number;
  tasks: number;
  config?: Tuple;
  inputs?: Input[];
  direct_tasks?: Record<string, number>;
  cursor?: Uint8Array;
}

export interface Hooks {
  call(call: number, size: number): number;
  describeError(error: unknown): string;
  lower(object: object): string | [form: number, value: unknown, ext?: number];
  makeExt(type: number, data: Uint8Array): object;
  makeMap(first: object, rest: unknown[]): object;
  trackRejection(promise: object, reason: unknown, handled: boolean): void;
}

export interface Answer {
  status: number;
  headers: Record<string, string>;
  body: Uint8Array<ArrayBuffer>;
}

export interface NoAnswer {
  error: string;
  cause: number;
}

/** A rich bolt's tuple, or null for a basic bolt's current one. */
type Subject = object | null;

export const host: {
  connect(hooks: Hooks): void;
  runJobs(): void;
  /** A copy of the start of the call's payload. */
  payload(size: number): ArrayBuffer;
  context(): Context;
  sourceLines(): string;
  /** Stores the batch's position and decodes its next tuple, if there is one. */
  nextTuple(rich: boolean): Tuple | undefined;
  /** Decodes a copy of a tuple of the batch. Call it only between tuples. */
  peekTuple(index: number): Tuple;
  /** Whether this is a rich bolt's tuple, and not yet acked or failed. */
  isHeld(tuple: unknown): boolean;
  emit(
    tuple: object,
    stream: number,
    task: number | undefined,
    anchors: readonly object[] | null | undefined,
  ): void;
  ack(tuple: Subject): void;
  fail(tuple: Subject, cause: number, reason: string): void;
  extend(tuple: Subject): void;
  /** Drops the current tuple's records that are still buffered. */
  discard(): void;
  message(
    tuple: object,
    stream: number,
    task: number | undefined,
    flag: number,
    id?: bigint,
    cursor?: string,
  ): void;
  record(op: number, flag: number, body: Uint8Array): void;
  description(description: object): void;
  flush(): void;
  httpSend(request: object): number;
  /** Flushes what cannot be discarded any more, waits, and frees the handle. */
  httpWait(handle: number): Answer | NoAnswer;
  httpCancel(handle: number): void;
  /** Undefined stands for no value, here and in `statePut`. */
  stateGet(name: string): unknown;
  statePut(name: string, value: unknown, ttl: number): void;
  stateNext(first: boolean): Tuple | undefined;
  log(level: number, line: string): void;
  abort(message: string): never;
  encodeText(text: string): Uint8Array<ArrayBuffer>;
  decodeText(bytes: Uint8Array): string;
  random(into: Uint8Array): void;
  readFile(path: string, offset: number, length: number): Uint8Array;
  args(): string;
  environment(): string;
};
