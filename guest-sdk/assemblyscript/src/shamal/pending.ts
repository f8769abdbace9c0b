// Requests in flight. Its statics are lazy, so that a module which sends none has none of this.
import { Buffer } from "./buffer";
import { Cause, Exchange, Failure } from "./failure";
import { findKey } from "./head";
import { http_send, http_take, http_wait } from "./imports/shamal";
import { flushFinal } from "./records";
import { Request } from "./request";
import { Response, textAt } from "./response";
import { Tuple } from "./tuple";

const MAX_HANDLES = 256;

/** A request that has been sent. It may be kept for a later call. */
@final
export class Pending extends Exchange {
  @lazy static readonly _encoded: Buffer = new Buffer();
  /** Those that hold a handle, oldest first. */
  @lazy static readonly _unfinished: Pending[] = [];

  /** Whether the component has asked how it ended, or cancelled it. */
  private claimed: bool = false;
  private response: Response | null = null;
  private failed: Failure | null = null;

  constructor(private handle: i32) {
    super();
  }

  /** Waits for the response. If there is none this does not return: it calls `reject` or `unavailable`. */
  wait(): Response {
    const failure = this.failure();
    if (failure !== null) failure._raise();
    return changetype<Response>(this.response);
  }

  /** Waits, and returns why there is no response, or null if `wait` has one. It fails nothing. */
  failure(): Failure | null {
    this.claimed = true;
    this._finish();
    return this.failed;
  }

  /** Gives the request up, unless it has been waited for. The server may have acted on it. */
  cancel(): void {
    this.claimed = true;
    if (this.handle === 0) return;
    this.take(0, 0);
    this.failed = new Failure(Cause.Error, "the request was cancelled");
  }

  _unclaimedFailure(): Failure | null {
    this._finish();
    return this.claimed ? null : this.failed;
  }

  _finish(): void {
    if (this.handle === 0) return;
    flushFinal();
    const bytes = new ArrayBuffer(http_wait(this.handle));
    const at = changetype<usize>(bytes);
    this.take(at, bytes.byteLength);
    const result = new Tuple(bytes, at, 0, 0);
    const error = findKey(at, "error");
    if (error === 0) this.response = new Response(result);
    else this.failed = new Failure(result.get<i32>("cause"), textAt(error));
  }

  private take(at: usize, size: usize): void {
    http_take(this.handle, at, size);
    this.handle = 0;
    Pending._unfinished.splice(Pending._unfinished.indexOf(this), 1);
  }
}

/** Starts a request, so that several can overlap. With 256 unfinished, it first waits for the oldest. */
export function send(request: Request): Pending {
  const unfinished = Pending._unfinished;
  const encoded = Pending._encoded;
  // This also frees the handles of those that were dropped, as when `execute` ends early.
  if (unfinished.length === MAX_HANDLES) unfinished[0]._finish();
  encoded.size = 0;
  request._encode(encoded);
  const pending = new Pending(http_send(encoded.start, encoded.size));
  unfinished.push(pending);
  return pending;
}

/** Sends a request and waits, as `Pending.wait` does. */
export function fetch(request: Request): Response {
  return send(request).wait();
}
