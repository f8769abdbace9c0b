// The three causes of failure, and the words that each is reported with.
import { host } from "./host.js";
import { inspect } from "./inspect.js";
import { userFrames, withStack } from "./stack.js";

export class Reject extends Error {}
Reject.prototype.name = "Reject";

export class Unavailable extends Error {}
Unavailable.prototype.name = "Unavailable";

const SLIPS = [TypeError, ReferenceError, RangeError, SyntaxError];

/** @param {unknown} error What was thrown, and stops the instance. */
export const describeError = (error) =>
  error instanceof Error ? withStack(String(error), error) : inspect(error);

/** @param {unknown} message */
export function panic(message) {
  if (message instanceof Error) {
    host.abort(describeError(message));
  }
  host.abort(withStack(inspect(message), new Error()));
}

let failsAtOnce = false;

/** For a bolt with state: a late fail would not undo its tuple's writes. */
export function handOverFailsAtOnce() {
  failsAtOnce = true;
}

/**
 * @param {object | null} tuple
 * @param {unknown} error
 */
export function failWith(tuple, error) {
  const cause =
    error instanceof Reject ? 1 : error instanceof Unavailable ? 2 : 0;
  host.fail(tuple, cause, reasonOf(error));
  if (failsAtOnce) {
    host.flush();
  }
}

/**
 * The language's own errors, such as "not a function", need a place to be of use.
 * @param {unknown} error
 */
function reasonOf(error) {
  if (!(error instanceof Error)) {
    return inspect(error);
  }
  if (SLIPS.some((slip) => error instanceof slip)) {
    const place = userFrames(error).find((f) => !f.endsWith("(native)"));
    return place ? `${error} ${place.trim()}` : String(error);
  }
  return String(error.message || error.name);
}

/**
 * A leak is not the fault of the tuple that meets it, and only a new instance mends it.
 * @param {unknown} error
 */
export function stopIfOutOfMemory(error) {
  // QuickJS throws null when it has no room for the error either.
  if (error === null || Object(error).message === "out of memory") {
    host.abort("out of memory: raise limits.memory");
  }
}
