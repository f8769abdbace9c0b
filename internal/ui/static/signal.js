import { useLayoutEffect, useState } from "./vendor/hooks.js";

/**
 * A value that outlives any one view, and redraws those that use it.
 * @template T
 * @param {T} value
 */
export function signal(value) {
  /** @type {Set<() => void>} */
  const watchers = new Set();
  return {
    get: () => value,
    /** @param {T} next */
    set(next) {
      value = next;
      watchers.forEach((notify) => notify());
    },
    use() {
      const [, redraw] = useState({});
      const drawn = value;
      useLayoutEffect(() => {
        const notify = () => redraw({});
        watchers.add(notify);
        if (drawn !== value) notify();
        return () => void watchers.delete(notify);
      }, []);
      return value;
    },
  };
}
