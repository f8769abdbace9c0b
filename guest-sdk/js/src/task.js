// What every handler can reach: the context, metrics and the declared streams.
/** @import { Component } from "./component.js" */
/** @import { Route, Task } from "./shamal.js" */
import { host } from "./host.js";
import { writeMetric } from "./records.js";

/** @type {Map<string, number>} */
const counters = new Map();
/** @type {Map<string, number>} */
const gauges = new Map();

/** @param {string} list */
const splitList = (list) => list.split("\0").slice(0, -1);

/** @returns {Task} */
export function openTask() {
  const context = host.context();
  const direct = new Map(Object.entries(context.direct_tasks ?? {}));
  const variables = splitList(host.environment());
  return {
    topology: context.topology,
    component: context.component,
    index: context.task,
    tasks: context.tasks,
    config: context.config ?? {},
    inputs: context.inputs ?? [],
    args: splitList(host.args()).slice(1),
    env: Object.fromEntries(variables.map((v) => v.split(/=(.*)/s))),
    cursor: context.cursor && host.decodeText(context.cursor),
    directTasks: (stream = "default") => direct.get(stream) ?? 0,
    count(name, amount = 1) {
      counters.set(name, (counters.get(name) ?? 0) + Number(amount));
    },
    gauge(name, value) {
      gauges.set(name, Number(value));
    },
  };
}

export function sendMetrics() {
  for (const metrics of [counters, gauges]) {
    for (const [name, value] of metrics) {
      writeMetric(metrics === gauges, name, value);
    }
    metrics.clear();
  }
}

/**
 * Returns a function that checks an emit's options, and gives its stream's index.
 * @param {Component} component
 * @param {string[]} extras The options besides those of a Route.
 * @returns {(options?: Route) => number}
 */
export function newRouter({ streams }, extras) {
  const indexes = new Map(streams.map(({ name }, index) => [name, index]));
  const known = ["stream", "task", ...extras];
  return (options = {}) => {
    if (typeof options !== "object") {
      throw new TypeError('emit takes a tuple, then options: { stream: "a" }');
    }
    // A misspelt `anchors` would lose the guarantee, and nothing would show it.
    for (const key in options) {
      if (!known.includes(key)) {
        throw new TypeError(`emit has no "${key}": use ${known.join(", ")}`);
      }
    }
    const { stream = "default", task = 0 } = options;
    if (!Number.isInteger(task) || task < 0 || task >= 0xffffffff) {
      throw new RangeError(`task must be an index from 0, not ${task}`);
    }
    const index = indexes.get(stream);
    if (index === undefined) {
      const declared = [...indexes.keys()].join(", ");
      throw new RangeError(`no stream "${stream}" (declared: ${declared})`);
    }
    return index;
  };
}
