// One spout or bolt: its figures, its executors and tasks, its errors and its log.
import { failures, handled, latency, perSecond, quantile } from "../figures.js";
import { bytes, compact, count, counted, duration, percent, rate, shortDigest } from "../format.js";
import { card, facts, loadTone, meter, tiles } from "../parts/blocks.js";
import { History, named, of } from "../parts/history.js";
import { Log } from "../parts/log.js";
import { messageTable } from "../parts/messages.js";
import { empty, loaded } from "../parts/states.js";
import { table } from "../parts/table.js";
import { useGet } from "../poll.js";
import { link } from "../route.js";
import { h } from "../vendor/preact.js";
import { el } from "../view.js";

/** @import {Polled} from "../poll.js" */
/** @import {Content} from "../view.js" */

/** @param {{name: string, component: string}} props */
export function Component({ name, component }) {
  /** @type {Polled<Api.Metrics>} */
  const polled = useGet(["topologies", name, "metrics"], 2);
  const back = el("a", { href: link(["topologies", name]) }, "Overview");
  return loaded(polled, (metrics) => {
    const one = metrics.components.find((candidate) => candidate.name === component);
    if (!one) return empty("There is no such component", `The running version of ${name} has none called ${component}.`, back);
    return [
      el("h2.crumbs", back, el("span.muted", "/"), component, el("span.badge.quiet", one.kind)),
      totals(metrics, one),
      el("div.halves", card("Definition", definition(metrics, one)), card("Figures", figures(one))),
      card("Tasks", tasks(metrics, one)),
      h(Errors, { name, one }),
      h(Log, { name, component }),
      h(History, { name, charts: charts(one) }),
    ];
  });
}

/** @type {(metrics: Api.Metrics, one: Api.ComponentMetrics) => Content} */
function totals(metrics, one) {
  const { total, recent, levels, kind } = one;
  const recently = (/** @type {number | undefined} */ amount) => rate(perSecond(metrics, amount));
  const capacity = metrics.ended ? 0 : one.capacity;
  return tiles([
    kind === "bolt"
      ? ["Executed", count(total.executed), recently(recent.executed)]
      : ["Pending", count(levels.pending), `max ${count(metrics.max_pending)} a task`],
    ["Emitted", count(total.emitted), recently(recent.emitted)],
    ["Acked", count(total.acked), recently(recent.acked)],
    ["Failed", count(failures(total)), recently(failures(recent)), failures(total) > 0 && "warn"],
    ["Capacity", percent(capacity), "of its busiest executor", capacity >= 0.7 && loadTone(capacity)],
    [
      kind === "bolt" ? "Process latency" : "Complete latency",
      quantile(latency(one, recent), 0.5),
      `p99 ${quantile(latency(one, recent), 0.99)}`,
    ],
  ]);
}

/** @type {(metrics: Api.Metrics, one: Api.ComponentMetrics) => Content} */
function definition(metrics, { name, uses, module, inputs, executors, tasks, autoscale, window_of: windowOf }) {
  const to = (/** @type {string} */ other) => el("a", { href: link(["topologies", metrics.name, "components", other]) }, other);
  const readers = metrics.components.filter((other) => other.inputs?.some(({ from }) => from === name));
  return facts([
    ["Built-in", uses],
    ["Module", module && el("code", { title: module }, shortDigest(module))],
    ["Window of", windowOf && to(windowOf)],
    ["Shape", `${counted(executors.length, "executor")}, ${counted(tasks.length, "task")}`],
    [
      "Autoscale",
      autoscale && `${autoscale.min} to ${autoscale.max} executors, with a cool-down of ${duration(autoscale.cooldown_seconds)}`,
    ],
    [
      "Reads",
      inputs?.map(({ from, stream, grouping, fields }) =>
        el("div", to(from), el("span.muted", ` stream ${stream}, ${grouping} ${fields?.join(", ") ?? ""}`)),
      ),
    ],
    ["Read by", readers.length > 0 && readers.map((reader) => el("div", to(reader.name)))],
  ]);
}

/** @param {Api.ComponentMetrics} one */
function figures({ total, recent, levels, kind }) {
  const own = Object.entries({ ...total.counters, ...levels.gauges });
  return facts([
    [
      "Failures",
      Object.entries(total.failed ?? {})
        .map(([cause, amount]) => `${cause}: ${count(amount)}`)
        .join(", ") || "none",
    ],
    ["Execute latency", kind === "bolt" && `p50 ${quantile(recent.execute, 0.5)}, p99 ${quantile(recent.execute, 0.99)}`],
    ["Busy", `${duration(total.busy_seconds)}${total.waiting_seconds ? `, of which ${duration(total.waiting_seconds)} waiting` : ""}`],
    ["Back-pressure", total.blocked_seconds ? duration(total.blocked_seconds) : ""],
    ["At max_pending", total.capped_seconds ? duration(total.capped_seconds) : ""],
    ["Guest memory", levels.memory_bytes ? bytes(levels.memory_bytes) : ""],
    ["Watermark", levels.watermark],
    ["Its own", own.length > 0 && own.map(([label, value]) => el("div", el("code", label), ` ${count(value)}`))],
  ]);
}

/** @type {(metrics: Api.Metrics, one: Api.ComponentMetrics) => Content} */
const tasks = (metrics, one) =>
  table(one.tasks, ({ task }) => task, [
    ["Task", ({ task }) => task],
    ["Executor", ({ executor }) => executor, "minor"],
    ["Worker", ({ worker }) => worker, "minor"],
    one.tasks.some((task) => task.hot_key) && [
      "Commonest key",
      ({ hot_key: hot }) => hot && [`${percent(hot.share)} `, el("code", hot.key)],
      "text minor",
    ],
    ["Rate", ({ recent }) => rate(perSecond(metrics, handled(one, recent))), "number"],
    ["Acked", ({ total }) => count(total.acked), "number minor"],
    ["Failed", ({ total }) => count(failures(total)), "number"],
    ["Latency p50", ({ recent }) => quantile(latency(one, recent), 0.5), "number minor"],
    one.kind === "bolt" && ["Queued", ({ levels }) => bytes(levels.queued_bytes), "number minor"],
    ["Restarts", ({ total }) => count(total.restarts), "number minor"],
    ["Executor's capacity", ({ executor }) => meter(metrics.ended ? 0 : (one.executors[executor]?.capacity ?? 0))],
  ]);

/** @param {{name: string, one: Api.ComponentMetrics}} props */
function Errors({ name, one }) {
  // A spout fails nothing itself: its errors are those of its messages.
  const query = one.kind === "spout" ? { failed: true } : { failed: true, component: one.name };
  /** @type {Polled<Api.Traces>} */
  const polled = useGet(["topologies", name, "traces"], 5, { query: { ...query, limit: 50 } });
  const draw = (/** @type {Api.Traces} */ { messages }) => {
    const own = messages.filter(({ source }) => one.kind === "bolt" || source === one.name).slice(0, 8);
    return own.length ? messageTable(name, own) : empty("No recent errors");
  };
  return card("Errors", loaded(polled, draw), el("a", { href: link(["topologies", name, "traces"], query) }, "All failures"));
}

/** @type {(one: Api.ComponentMetrics) => Omit<import("../parts/chart.js").Props, "history">[]} */
function charts({ name, kind, levels }) {
  /** @type {(figure: Exclude<keyof Api.ComponentPoint, "levels">) => (point: Api.Point) => number} */
  const value = (figure) => (point) => of(point, name)[figure] ?? 0;
  /** @type {(figure: "queued_bytes" | "pending" | "memory_bytes") => (point: Api.Point) => number} */
  const level = (figure) => (point) => of(point, name).levels?.[figure] ?? 0;
  return [
    {
      title: kind === "bolt" ? "Tuples" : "Messages",
      format: rate,
      least: 1,
      series: [
        ["Emitted", value("emitted"), "blue"],
        ["Acked", value("acked"), "teal"],
        ["Failed", value("failed"), "red"],
      ],
    },
    {
      title: "Latency",
      format: duration,
      series: [
        ["p50", (point) => of(point, name).latency_p50, "blue"],
        ["p99", (point) => of(point, name).latency_p99, "amber"],
      ],
    },
    {
      title: "Time",
      format: percent,
      least: 1,
      series: [
        ["Busy", value("capacity")],
        ["Back-pressure", value("blocked"), "amber"],
      ],
    },
    kind === "bolt"
      ? { title: "Queue", format: bytes, least: 100, series: [["Queued", level("queued_bytes"), "blue"]] }
      : { title: "Pending", format: compact, least: 4, series: [["Messages", level("pending"), "blue"]] },
    ...(levels.memory_bytes ? [{ title: "Guest memory", format: bytes, series: [line("Linear memory", level("memory_bytes"))] }] : []),
    ...Object.keys(levels.gauges ?? {})
      .slice(0, 4)
      .map((gauge) => ({
        title: `Gauge ${gauge}`,
        format: compact,
        series: [line(gauge, (point) => named(of(point, name).levels?.gauges, gauge))],
      })),
  ];
}

/** @type {(label: string, value: (point: Api.Point) => number | undefined) => import("../parts/chart.js").Series} */
const line = (label, value) => [label, value, "purple"];
