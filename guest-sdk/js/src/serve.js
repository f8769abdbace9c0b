// Answers the ABI's calls. The bundle loads this before the user's script.
import "./globals.js";
import { openBolt } from "./bolt.js";
import { Component } from "./component.js";
import { describeError } from "./errors.js";
import { host } from "./host.js";
import { allowRequests } from "./http.js";
import { complete, trackRejection } from "./promises.js";
import { openSpout } from "./spout.js";
import { openTask, sendMetrics } from "./task.js";
import { Ext, lower, makeMap } from "./value.js";

/** @type {Record<number, string>} */
const CALLS = {
  1: "describe",
  2: "open",
  3: "execute",
  4: "tick",
  5: "drain",
  6: "finish",
  7: "next",
  8: "verdicts",
  9: "activate",
  10: "deactivate",
  11: "close",
};

/** @type {Record<string, ((size: number) => unknown) | undefined>} */
const handlers = {};

host.connect({
  call(call, size) {
    const answer = handlers[CALLS[call]]?.(size);
    sendMetrics();
    return Number(answer ?? 0);
  },
  describeError: (error) =>
    error === null
      ? "out of memory: raise limits.memory"
      : describeError(error),
  lower,
  makeExt: (type, data) => new Ext(type, data),
  makeMap,
  trackRejection,
});

/** @param {unknown} component The script's default export. */
export function serve(component) {
  if (!(component instanceof Component)) {
    throw new TypeError(
      "the default export must be made by bolt, richBolt or spout",
    );
  }
  const { kind, streams, state, definition } = component;
  handlers.describe = () => {
    complete(undefined);
    host.description({ kind, streams, state: state || undefined });
  };
  handlers.open = () => {
    allowRequests();
    const task = openTask();
    const open = kind === "bolt" ? openBolt : openSpout;
    Object.assign(handlers, open(component, task));
    handlers.close = () => complete(definition.close?.(task));
    complete(definition.open?.(task));
  };
}
