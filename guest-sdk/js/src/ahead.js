// Sends the requests of a bolt's next tuples before they are executed.
/** @import { Pending } from "./http.js" */
/** @import { Request, Tuple } from "./shamal.js" */
import { stopIfOutOfMemory } from "./errors.js";
import { host } from "./host.js";
import { send } from "./http.js";
import { abandon, complete } from "./promises.js";

const WINDOW = 64;

/** What `request` gave for one tuple. */
export class Asked {
  /** @type {Pending | undefined} */
  #pending;
  /** @type {{ error: unknown } | undefined} */
  #thrown;
  #claimed = false;

  /** @param {() => unknown} request */
  constructor(request) {
    try {
      let given = request();
      complete(
        given instanceof Promise
          ? given.then((value) => {
              given = value;
            })
          : undefined,
      );
      if (given !== undefined && given !== null) {
        this.#pending = send(/** @type {Request} */ (given));
      }
    } catch (error) {
      stopIfOutOfMemory(error);
      abandon();
      this.#thrown = { error };
    }
  }

  rethrow() {
    if (this.#thrown) {
      throw this.#thrown.error;
    }
  }

  response() {
    this.#claimed = true;
    return this.#pending?.wait();
  }

  /** Waits, since it may be a POST that matters, and returns a failure that the bolt has not asked about. */
  unclaimedFailure() {
    try {
      if (!this.#claimed) {
        this.#pending?.wait();
      }
    } catch (error) {
      stopIfOutOfMemory(error);
      return error;
    }
  }
}

/**
 * Yields what `request` gives for each tuple of the batch, and stays ahead of its reader.
 * @param {number} count
 * @param {(tuple: Tuple) => unknown} request
 */
export function* askAhead(count, request) {
  const queue = [];
  for (let index = 0; index < count; index++) {
    queue.push(new Asked(() => request(host.peekTuple(index))));
    if (queue.length === WINDOW) {
      yield* queue.splice(0, 1);
    }
  }
  yield* queue;
}
