// Gathers a call's metrics, so that counting costs no record per tuple.
import { panic } from "./host";
import { begin, end, Op, records } from "./records";

const MAX_METRICS = 64;
const MAX_NAME_LENGTH = 64;

export enum MetricKind {
  Counter,
  Gauge,
}

class Metric {
  value: f64 = 0;
  changed: bool = false;

  constructor(
    readonly kind: MetricKind,
    readonly name: string,
  ) {}
}

const metrics: Metric[] = [];

export function updateMetric(kind: MetricKind, name: string, value: f64): void {
  const metric = findMetric(kind, name);
  if (metric === null) return;
  metric.value = kind === MetricKind.Counter ? metric.value + value : value;
  metric.changed = true;
}

function findMetric(kind: MetricKind, name: string): Metric | null {
  for (let i = 0; i < metrics.length; i++) {
    const metric = metrics[i];
    if (metric.kind === kind && metric.name === name) return metric;
  }
  if (!isMetricName(name)) panic(`metric name "${name}" does not match [a-z][a-z0-9_]{0,63}`);
  return metrics.length < MAX_METRICS ? metrics[metrics.push(new Metric(kind, name)) - 1] : null;
}

function isMetricName(name: string): bool {
  for (let i = 0; i < name.length; i++) {
    const allowed = i === 0 ? "abcdefghijklmnopqrstuvwxyz" : "abcdefghijklmnopqrstuvwxyz0123456789_";
    if (!allowed.includes(name.charAt(i))) return false;
  }
  return name.length > 0 && name.length <= MAX_NAME_LENGTH;
}

export function writeMetrics(): void {
  for (let i = 0; i < metrics.length; i++) {
    const metric = metrics[i];
    if (!metric.changed) continue;
    const start = begin(Op.Metric, metric.kind, 0);
    records.put<f64>(metric.value);
    records.text(metric.name);
    end(start);
    metric.value = 0;
    metric.changed = false;
  }
}
