// Arithmetic on a topology's metrics.
import { duration } from "./format.js";

/** @type {<T>(items: T[], value: (item: T) => number | undefined) => number} */
export const sum = (items, value) => items.reduce((total, item) => total + (value(item) ?? 0), 0);

/** @param {Api.Work} work */
export const failures = (work) => sum(Object.values(work.failed ?? {}), (amount) => amount);

/** @type {(metrics: Api.Metrics, recent?: number) => number} */
export const perSecond = (metrics, recent = 0) => (metrics.ended || !metrics.seconds ? 0 : recent / metrics.seconds);

/**
 * What a spout emits, or a bolt executes.
 * @type {(component: Api.ComponentMetrics, work: Api.Work) => number}
 */
export const handled = (component, work) => (component.kind === "spout" ? work.emitted : work.executed) ?? 0;

/**
 * Takes a bucket's durations as evenly spread, as the server does.
 * @type {(histogram: Api.Histogram | undefined, share: number) => string}
 */
export function quantile(histogram, share) {
  const { first = 0, counts = [] } = histogram ?? {};
  let rank = share * sum(counts, (amount) => amount);
  for (const [offset, amount] of counts.entries()) {
    if (amount > 0 && rank <= amount) return duration((2 ** (first + offset) * (1 + rank / amount)) / 2e9);
    rank -= amount;
  }
  return "–";
}

/** @type {(component: Api.ComponentMetrics, work: Api.Work) => Api.Histogram | undefined} */
export const latency = (component, work) => (component.kind === "spout" ? work.complete : work.process);

/** @param {Api.ComponentMetrics} component */
export const runs = (component) => component.uses ?? component.module?.replace(/@.*/, "").replace(/.*\//, "") ?? component.kind;
