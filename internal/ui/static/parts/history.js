// The charts of a topology or a component, over a span that the address keeps.
import { useGet } from "../poll.js";
import { queried, setQuery } from "../route.js";
import { h } from "../vendor/preact.js";
import { el } from "../view.js";
import { Chart } from "./chart.js";
import { empty, loaded } from "./states.js";

/**
 * Looks up a name that a tenant chose, which may be one that every object inherits, such as constructor.
 * @type {<T>(values: Record<string, T> | undefined, name: string) => T | undefined}
 */
export const named = (values, name) => (values && Object.hasOwn(values, name) ? values[name] : undefined);

/** @type {(point: Api.Point, component: string) => Api.ComponentPoint} */
export const of = (point, component) => named(point.components, component) ?? {};

/** @param {{name: string, charts: Omit<import("./chart.js").Props, "history">[]}} props */
export function History({ name, charts }) {
  /** @type {import("../poll.js").Polled<Api.History>} */
  const polled = useGet(["topologies", name, "history"], 5);
  const minutes = Number(queried("minutes")) || 30;
  const choice = (/** @type {number} */ span) =>
    el("button", { "aria-pressed": span === minutes, onClick: () => setQuery({ minutes: span }) }, `${span} min`);
  const draw = (/** @type {Api.History} */ all) => {
    if (all.points.length < 2) return el("div.card", empty("No history yet", "Charts appear once the workers have run for a few seconds."));
    const history = { ...all, points: all.points.slice(-Math.max(2, Math.ceil((minutes * 60) / all.step_seconds))) };
    return el(
      "div.charts",
      charts.map((chart) => h(Chart, { key: chart.title, ...chart, history })),
    );
  };
  return el(
    "section.stack",
    el("header.heading", el("h2", "History"), el("div.segments", { role: "group", "aria-label": "Span" }, [5, 15, 30].map(choice))),
    loaded(polled, draw),
  );
}
