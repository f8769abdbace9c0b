// Ends `execute` early. unwinding.mjs knows `unwinding`, `unwind` and `recover` by name.
import { panic } from "./host";

export enum Cause {
  Error,
  Reject,
  Unavailable,
}

/** The id of the unsettled tuple that `execute` is working on, or 0. */
export let executing: u64 = 0;
export let cause: Cause = Cause.Error;
export let reason: string = "";
let unwinding: bool = false;

export function setExecuting(id: u64): void {
  executing = id;
}

/** Ends `execute` and fails its tuple: the message is replayed, up to `max_attempts`. */
export function fail(why: string): void {
  unwind(Cause.Error, why);
}

/** Ends `execute` and fails its tuple for good: the message becomes a dead letter at once. */
export function reject(why: string): void {
  unwind(Cause.Reject, why);
}

/** Ends `execute` and fails its tuple for an outage: the message is replayed at no cost in attempts. */
export function unavailable(why: string): void {
  unwind(Cause.Unavailable, why);
}

function unwind(how: Cause, why: string): void {
  if (executing === 0) panic(why);
  cause = how;
  reason = why;
  unwinding = true;
}

/** Reports whether the last call was ended early. The functions that it left did not pop their frames. */
export function recover(stackPointer: usize): bool {
  if (!unwinding) return false;
  unwinding = false;
  __stack_pointer = stackPointer;
  return true;
}

/** Why a request has no response. */
@final
export class Failure {
  constructor(
    readonly _cause: Cause,
    readonly reason: string,
  ) {}

  /** Whether the request is at fault, so that sending it again cannot help. */
  get permanent(): bool {
    return this._cause === Cause.Reject;
  }

  _raise(): void {
    unwind(this._cause, this.reason);
  }
}

/** What a tuple knows of its request. It is abstract so that a module which sends none imports nothing for HTTP. */
export abstract class Exchange {
  /** Waits, and returns a failure that the component has not asked about. */
  abstract _unclaimedFailure(): Failure | null;
}
