// A line chart of a topology's history, drawn by uPlot.
import { bytes, clock } from "../format.js";
import { useEffect, useRef, useState } from "../vendor/hooks.js";
import UPlot from "../vendor/uplot.js";
import { el } from "../view.js";
import { useWidth } from "./width.js";

/** @typedef {[label: string, value: (point: Api.Point) => number | undefined, colour?: keyof typeof colours]} Series undefined leaves a gap */
/** @typedef {{title: string, history: Api.History, series: Series[], format: (value?: number) => string, least?: number}} Props */

// A canvas cannot follow the theme, so these read on both.
const colours = {
  teal: "#14a098",
  blue: "#5b7cfa",
  amber: "#e0951a",
  purple: "#a464d8",
  green: "#5fa832",
  pink: "#d9609f",
  grey: "#8a8f98",
  red: "#e5484d",
};
const inTurn = /** @type {(keyof typeof colours)[]} */ (Object.keys(colours));
const powersOfTwo = Array.from({ length: 50 }, (_, power) => 2 ** power);
const axis = { stroke: "#858b94", font: "11px Inter, system-ui, sans-serif", ticks: { show: false }, grid: { stroke: "#8882", width: 1 } };
const height = 160;

/** How many lines a chart can tell apart. */
export const mostSeries = inTurn.length;

/** @type {(history: Api.History, series: Series[]) => [number[], ...(number | null)[][]]} */
function columns({ points, step_seconds: step }, series) {
  const seconds = (/** @type {Api.Point} */ point) => Date.parse(point.time) / 1000;
  // A time without workers has no points, and no line should cross it.
  const rows = points.flatMap((point, index) => {
    const row = { time: seconds(point), point };
    return index > 0 && row.time - seconds(points[index - 1]) > 2.5 * step ? [{ time: row.time - step, point: undefined }, row] : [row];
  });
  return [rows.map(({ time }) => time), ...series.map(([, value]) => rows.map(({ point }) => (point && value(point)) ?? null))];
}

/** @param {Props} props */
export function Chart({ title, history, series, format, least = 0 }) {
  const [frame, width] = useWidth();
  const plot = useRef(/** @type {UPlot | null} */ (null));
  const [pointed, setPointed] = useState(/** @type {number | null | undefined} */ (null));
  const data = columns(history, series);
  const colour = (/** @type {number} */ index) => colours[series[index][2] ?? inTurn[index]];
  useEffect(() => {
    if (!width || !frame.current) return;
    const lines = series.map((_, index) => ({
      stroke: colour(index),
      width: 1.6,
      fill: series.length < 3 ? `${colour(index)}14` : undefined,
      points: { show: false },
    }));
    /** @type {UPlot.Options} */
    const options = {
      width,
      height,
      padding: [10, 28, 0, 0],
      legend: { show: false },
      cursor: { y: false, drag: { x: false, y: false }, sync: { key: "history" } },
      scales: { y: { range: (_, __, most) => [0, Math.max((most ?? 0) * 1.08, least) || 1] } },
      axes: [
        { ...axis, size: 26, space: 80, grid: { show: false }, values: (_, ticks) => ticks.map((time) => clock(time * 1000)) },
        {
          ...axis,
          size: 62,
          space: 30,
          ...(format === bytes && { incrs: powersOfTwo }),
          values: (_, ticks) => ticks.map((value) => format(value)),
        },
      ],
      series: [{}, ...lines],
      hooks: { setCursor: [({ cursor }) => setPointed(cursor.idx)] },
    };
    const drawn = (plot.current = new UPlot(options, data, frame.current));
    return () => {
      plot.current = null;
      drawn.destroy();
    };
  }, [width, JSON.stringify(series.map(([label]) => label))]);
  useEffect(() => plot.current?.setData(data), [history]);
  const at = pointed ?? data[0].length - 1;
  const entry = (/** @type {Series} */ [label], /** @type {number} */ index) => {
    const value = data[index + 1][at];
    return el("li", el("span.swatch", { style: { background: colour(index) } }), label, el("b", value == null ? "–" : format(value)));
  };
  return el(
    "figure.card.chart",
    el("figcaption", el("h3", title), pointed != null && el("span.muted", clock(data[0][at] * 1000))),
    el("div.plot", { ref: frame, "aria-hidden": true }),
    el("ul.legend", series.map(entry)),
  );
}
