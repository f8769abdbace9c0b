// A guest has no timers or I/O events, so a promise that is pending once no job
// or fetch is left is pending for good. Each handler is run to its end here.
import { host } from "./host.js";

/** @type {Map<object, unknown>} */
const unhandled = new Map();
/** @type {((value: void) => void)[]} */
const idlers = [];

/** Resolves when nothing else can run, in the order of the calls. */
export const whenIdle = () => new Promise((resolve) => idlers.push(resolve));

function runAll() {
  host.runJobs();
  while (idlers.length > 0) {
    idlers.shift()?.();
    host.runJobs();
  }
}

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
    runAll();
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
  runAll();
  unhandled.clear();
}

/** @param {unknown} result */
function wait(result) {
  let done = false;
  // A rejection passes through, and is reported as unhandled.
  Promise.resolve(result).then(() => {
    done = true;
  });
  runAll();
  if (!done && unhandled.size === 0) {
    throw new Error(
      "the handler's promise never settles: a guest has no timers or I/O events",
    );
  }
}
