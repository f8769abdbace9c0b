// Keeps a view's data fresh while the tab can be seen.
import { asApiError, call } from "./api.js";
import { signal } from "./signal.js";
import { useEffect, useState } from "./vendor/hooks.js";

/**
 * After a failure there may be both: the last data, and why it is stale.
 * @template T
 * @typedef {{data?: T, error?: import("./api.js").ApiError}} Polled
 */

const changes = signal(0);
const longestPause = 15_000;

/** Makes every view ask again now, as after an order. */
export const refresh = () => changes.set(changes.get() + 1);

/**
 * Resolves after that long, once the tab is visible, or at once on abort.
 * @type {(milliseconds: number, stop: AbortSignal) => Promise<void>}
 */
export function pause(milliseconds, stop) {
  return new Promise((resolve) => {
    const end = () => {
      clearTimeout(timer);
      stop.removeEventListener("abort", end);
      document.removeEventListener("visibilitychange", end);
      resolve();
    };
    const timer = setTimeout(() => (document.hidden ? document.addEventListener("visibilitychange", end) : end()), milliseconds);
    stop.addEventListener("abort", end);
  });
}

/**
 * @template T
 * @param {string} subject what is loaded. When it changes, the old data is dropped; when it is empty, nothing is loaded
 * @param {(stop: AbortSignal) => Promise<T>} load
 * @param {number | ((data: T) => number)} seconds between loads. With Infinity, only a failure is retried
 * @returns {Polled<T>}
 */
export function usePoll(subject, load, seconds) {
  const [state, setState] = useState(/** @type {Polled<T> & {subject: string}} */ ({ subject }));
  useEffect(() => {
    const running = new AbortController();
    const stop = running.signal;
    async function repeat() {
      for (let failures = 0; !stop.aborted;) {
        let rest;
        try {
          const data = await load(stop);
          if (!stop.aborted) setState({ subject, data });
          rest = 1000 * (typeof seconds === "number" ? seconds : seconds(data));
          if (rest === Infinity) return;
          failures = 0;
        } catch (thrown) {
          const error = asApiError(thrown);
          const keeps = error.code !== "not_found";
          if (!stop.aborted) setState((old) => ({ subject, error, data: keeps && old.subject === subject ? old.data : undefined }));
          rest = Math.min(1000 * 2 ** ++failures, longestPause);
        }
        await pause(rest, stop);
      }
    }
    if (subject) repeat();
    return () => running.abort();
  }, [subject, changes.use()]);
  return state.subject === subject ? state : {};
}

/**
 * @param {string[] | undefined} path
 * @param {number | ((data: any) => number)} seconds
 * @param {import("./api.js").Options} [options]
 * @returns {Polled<any>}
 */
export function useGet(path, seconds, options) {
  return usePoll(path ? JSON.stringify([path, options]) : "", (signal) => call("GET", path ?? [], { ...options, signal }), seconds);
}
