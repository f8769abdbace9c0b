// Requests in flight.
/** @import { Answer, NoAnswer } from "./host.js" */
/** @import { Request, RequestOptions } from "./shamal.js" */
import { Reject, Unavailable } from "./errors.js";
import { host } from "./host.js";
import { whenIdle } from "./promises.js";
import { lowerRequest } from "./request.js";
import { Response } from "./response.js";

const MAX_HANDLES = 256;
const REJECT = 1;

/** @type {Set<Pending>} Those that hold a handle, oldest first. */
const unfinished = new Set();
let opened = false;

/** The script's top level also runs for describe, which may not send. */
export function allowRequests() {
  opened = true;
}

export class Pending {
  #handle;
  /** @type {Answer | NoAnswer | undefined} Undefined if it was cancelled. */
  #result;

  /** @param {object} request */
  constructor(request) {
    // This also frees the handles of those that were dropped.
    if (unfinished.size === MAX_HANDLES) {
      const [oldest] = unfinished;
      oldest.#finish();
    }
    this.#handle = host.httpSend(request);
    unfinished.add(this);
  }

  wait() {
    this.#finish();
    const result = this.#result;
    if (!result) {
      throw new Error("the request was cancelled");
    }
    if ("error" in result) {
      throw new (result.cause === REJECT ? Reject : Unavailable)(result.error);
    }
    return new Response(result);
  }

  cancel() {
    if (unfinished.delete(this)) {
      host.httpCancel(this.#handle);
    }
  }

  #finish() {
    if (unfinished.delete(this)) {
      this.#result = host.httpWait(this.#handle);
    }
  }
}

/**
 * @param {string | Request} target
 * @param {RequestOptions} [options]
 */
export function send(target, options) {
  if (!opened) {
    throw new Error("the top level cannot send a request: move it to `open`");
  }
  return new Pending(lowerRequest(target, options));
}

/**
 * It waits only once nothing else can run, so that requests overlap.
 * @param {string | Request} target
 * @param {RequestOptions} [options]
 */
export async function fetch(target, options) {
  const pending = send(target, options);
  await whenIdle();
  return pending.wait();
}
