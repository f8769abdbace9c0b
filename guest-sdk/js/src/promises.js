// A guest has no timers or I/O events, so a promise that is pending once the
// job queue is empty is pending for good. Each handler is run to its end here.
import { host } from "./host.js";

/** @type {Map<object, unknown>} */
const unhandled = new Map();

/**
 * @param {object} promise
 * @param {unknown} reason
 * @param {boolean} handled
 */
export function trackRejection(promise, reason, handled) {
  if (handled) {
    unhandled.delete(promise);
  } else {
    unhandled.set(promise, reason);
  }
}

/**
 * Finishes the work that a handler started, awaited or not, and throws its first error.
 * @param {unknown} result What the handler returned.
 */
export function complete(result) {
  if (result === undefined) {
    host.runJobs();
  } else {
    wait(result);
  }
  if (unhandled.size > 0) {
    const [reason] = unhandled.values();
    unhandled.clear();
    throw reason;
  }
}

/** Finishes the work of a handler that threw, so that none of it falls to the next tuple. */
export function abandon() {
  host.runJobs();
  unhandled.clear();
}

/** @param {unknown} result */
function wait(result) {
  let done = false;
  // A rejection passes through, and is reported as unhandled.
  Promise.resolve(result).then(() => {
    done = true;
  });
  host.runJobs();
  if (!done && unhandled.size === 0) {
    throw new Error(
      "the handler's promise never settles: a guest has no timers or I/O events",
    );
  }
}
