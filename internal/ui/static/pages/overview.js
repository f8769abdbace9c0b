// A topology at a glance: its counts, its graph, its bottleneck and its history.
import { failures, handled, latency, perSecond, quantile, runs, sum } from "../figures.js";
import { bytes, cores, count, duration, percent, rate } from "../format.js";
import { adviceCard } from "../parts/advice.js";
import { card, meter, tiles } from "../parts/blocks.js";
import { mostSeries } from "../parts/chart.js";
import { TopologyGraph } from "../parts/graph.js";
import { History, of } from "../parts/history.js";
import { loaded } from "../parts/states.js";
import { table } from "../parts/table.js";
import { useGet } from "../poll.js";
import { link } from "../route.js";
import { h } from "../vendor/preact.js";
import { el } from "../view.js";

/** @import {Polled} from "../poll.js" */

/** @param {{status: Api.Status}} props */
export function Overview({ status }) {
  const { name } = status;
  /** @type {Polled<Api.Metrics>} */
  const polled = useGet(["topologies", name, "metrics"], 2);
  /** @type {Polled<Api.Advice>} */
  const advised = useGet(["topologies", name, "advice"], 5);
  const advice = advised.error ? undefined : advised.data;
  return [
    totals(status, polled.data),
    loaded(polled, (metrics) => [
      el("section.card", h(TopologyGraph, { metrics, advice })),
      advice && adviceCard(advice, status),
      h(History, { name, charts: charts(metrics) }),
      card("Components", components(metrics)),
    ]),
  ];
}

/** @type {(status: Api.Status, metrics?: Api.Metrics) => import("../view.js").Content} */
function totals(status, metrics) {
  const counts = Object.values(status.spouts);
  const spouts = metrics?.components.filter(({ kind }) => kind === "spout") ?? [];
  const recently = (/** @type {(work: Api.Work) => number | undefined} */ value) =>
    metrics &&
    rate(
      perSecond(
        metrics,
        sum(spouts, ({ recent }) => value(recent)),
      ),
    );
  const failed = sum(counts, (spout) => spout.failed);
  const letters = sum([...counts, ...Object.values(status.bolts)], (component) => component.dead_lettered);
  const busiest = spouts.toSorted((a, b) => (b.recent.acked ?? 0) - (a.recent.acked ?? 0))[0]?.recent.complete;
  const tab = (/** @type {string} */ path) => ["topologies", status.name, path];
  return tiles([
    ["Emitted", count(sum(counts, (spout) => spout.emitted)), recently((work) => work.emitted)],
    ["Acked", count(sum(counts, (spout) => spout.acked)), recently((work) => work.acked)],
    ["Pending", count(sum(counts, (spout) => spout.pending)), metrics && `max ${count(metrics.max_pending)} a task`],
    [
      "Failed",
      count(failed),
      failed ? el("a", { href: link(tab("traces"), { failed: true }) }, "See why") : "none replayed",
      failed > 0 && "warn",
    ],
    [
      "Dead-lettered",
      count(letters),
      letters ? el("a", { href: link(tab("dead-letters")) }, "Inspect") : "none given up",
      letters > 0 && "bad",
    ],
    ["Complete latency", quantile(busiest, 0.5), `p99 ${quantile(busiest, 0.99)}`],
  ]);
}

/** @type {(metrics: Api.Metrics) => Omit<import("../parts/chart.js").Props, "history">[]} */
function charts({ components: all }) {
  const spouts = all.filter(({ kind }) => kind === "spout");
  const busiest = all.toSorted((a, b) => (b.total.busy_seconds ?? 0) - (a.total.busy_seconds ?? 0)).slice(0, mostSeries);
  /** @type {(figure: "acked" | "failed" | "emitted") => (point: Api.Point) => number} */
  const total = (figure) => (point) => sum(spouts, ({ name }) => of(point, name)[figure]);
  /** @type {(figure: "latency_p50" | "latency_p99") => (point: Api.Point) => number | undefined} */
  const worst = (figure) => (point) => Math.max(0, ...spouts.map(({ name }) => of(point, name)[figure] ?? 0)) || undefined;
  return [
    {
      title: "Messages",
      format: rate,
      least: 1,
      series: [
        ["Emitted", total("emitted"), "blue"],
        ["Acked", total("acked"), "teal"],
        ["Failed", total("failed"), "red"],
      ],
    },
    {
      title: "Complete latency",
      format: duration,
      series: [
        ["p50", worst("latency_p50"), "blue"],
        ["p99", worst("latency_p99"), "amber"],
      ],
    },
    {
      title: "Capacity",
      format: percent,
      least: 1,
      series: all.filter((one) => busiest.includes(one)).map(({ name }) => [name, (point) => of(point, name).capacity ?? 0]),
    },
    {
      title: "Back-pressure on spouts",
      format: percent,
      least: 1,
      series: spouts.slice(0, mostSeries).map(({ name }) => [name, (point) => of(point, name).blocked ?? 0]),
    },
    { title: "CPU", format: cores, least: 0.1, series: [["Cores", (point) => point.cores, "blue"]] },
    { title: "Memory", format: bytes, series: [["Resident", (point) => point.memory_bytes, "purple"]] },
  ];
}

/** @param {Api.Metrics} metrics */
const components = (metrics) =>
  table(metrics.components, ({ name }) => name, [
    ["Name", ({ name }) => el("a.strong", { href: link(["topologies", metrics.name, "components", name]) }, name)],
    ["Runs", (one) => el("span.muted", `${one.kind} · ${runs(one)}`), "minor"],
    ["Executors", ({ executors }) => executors.length, "number minor"],
    ["Tasks", ({ tasks }) => tasks.length, "number minor"],
    ["Rate", (one) => rate(perSecond(metrics, handled(one, one.recent))), "number"],
    ["Acked", ({ total }) => count(total.acked), "number minor"],
    ["Failed", ({ total }) => count(failures(total)), "number"],
    ["Latency p50", (one) => quantile(latency(one, one.recent), 0.5), "number minor"],
    ["Capacity", ({ capacity }) => meter(metrics.ended ? 0 : capacity)],
  ]);
