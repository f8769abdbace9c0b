// A topology as a live graph. dagre places it, once for each shape and width; the figures change in place.
import { failures, handled, perSecond, runs } from "../figures.js";
import { clip, percent, rate } from "../format.js";
import { link } from "../route.js";
import { Graph, layout } from "../vendor/dagre.js";
import { useMemo } from "../vendor/hooks.js";
import { el } from "../view.js";
import { bottlenecks } from "./advice.js";
import { loadTone } from "./blocks.js";
import { useWidth } from "./width.js";

/** @typedef {{x: number, y: number}} Point */
/** @typedef {{from: number, to: number, input: number}} Link indexes of two components, and of the second's input */

const box = { width: 164, height: 84 };
const label = { width: 68, height: 32 };
/** Below this, text is too small to read, and the graph scrolls instead. */
const leastScale = 0.7;
const tall = 640;

/** @type {(nodes: number, links: Link[], direction: "LR" | "TB", gap: number) => {across: boolean, width: number, height: number, nodes: Point[], edges: (Point & {points: Point[]})[]}} */
function place(nodes, links, direction, gap) {
  const graph = new Graph({ multigraph: true });
  graph.setGraph({ rankdir: direction, nodesep: 36, ranksep: gap, edgesep: 16, marginx: 14, marginy: 22 });
  const ids = Array.from({ length: nodes }, (_, index) => String(index));
  ids.forEach((id) => graph.setNode(id, { ...box }));
  // dagre puts the last of equal branches first.
  links.toReversed().forEach(({ from, to, input }) => graph.setEdge(ids[from], ids[to], { ...label, labelpos: "c" }, String(input)));
  layout(graph);
  const edges = links.map(({ from, to, input }) => graph.edge(ids[from], ids[to], String(input)));
  const { width, height } = graph.graph();
  return { across: direction === "LR", width, height, nodes: ids.map((id) => graph.node(id)), edges };
}

/**
 * The first layout that suits the room, or else the narrowest: a page scrolls down more easily than sideways.
 * @type {(nodes: number, links: Link[], room: number) => ReturnType<typeof place>}
 */
function fit(nodes, links, room) {
  const usual = room > 640 ? place(nodes, links, "LR", 76) : place(nodes, links, "TB", 30);
  if (usual.across && usual.height > tall) {
    // Many branches need more room to fan out in.
    const spread = place(nodes, links, "LR", 260);
    if (spread.width <= room) return spread;
  }
  if (usual.width <= room) return usual;
  const tight = place(nodes, links, "LR", 22);
  return usual.across || tight.width < usual.width ? tight : usual;
}

/**
 * Keeps the end of a long name, which is often what tells it from its neighbours.
 * @param {string} name
 */
const shortName = (name) => (name.length > 13 ? `${name.slice(0, 7)}…${name.slice(-5)}` : name);

/** @param {{metrics: Api.Metrics, advice?: Api.Advice}} props */
export function TopologyGraph({ metrics, advice }) {
  const [frame, room] = useWidth();
  const { components } = metrics;
  const indexes = new Map(components.map(({ name }, index) => [name, index]));
  const links = components.flatMap(({ inputs = [] }, to) =>
    inputs.map(({ from }, input) => ({ from: indexes.get(from) ?? to, to, input })),
  );
  const placed = useMemo(() => fit(components.length, links, room), [JSON.stringify([components.length, links]), room]);
  const { across } = placed;
  const scale = Math.max(leastScale, Math.min(placed.height > tall ? 0.9 : 1.1, room / placed.width));
  const drawing = el(
    "svg",
    {
      viewBox: `0 0 ${placed.width} ${placed.height}`,
      width: Math.floor(placed.width * scale),
      role: "group",
      "aria-label": "Topology graph",
    },
    links.map((one, index) =>
      edge(metrics, one, route(placed.nodes[one.from], placed.edges[index].points, placed.nodes[one.to], across), placed.edges[index]),
    ),
    components.map((one, index) => node(metrics, one, placed.nodes[index], advice?.component === one.name ? bottlenecks[advice.kind] : "")),
  );
  return el("div.graph", { ref: frame }, room > 0 && drawing);
}

/**
 * A curve that leaves and enters the boxes square on, by way of dagre's points, and the arrowhead at its end.
 * @type {(from: Point, points: Point[], to: Point, across: boolean) => {line: string, head: string}}
 */
function route(from, points, to, across) {
  const [dx, dy] = across ? [1, 0] : [0, 1];
  /** @type {(centre: Point, side: number, gap: number) => Point} */
  const beside = ({ x, y }, side, gap) => ({ x: x + side * dx * (box.width / 2 + gap), y: y + side * dy * (box.height / 2 + gap) });
  const end = beside(to, -1, 7);
  const stops = [beside(from, 1, 0), ...points.slice(1, -1), end];
  const curves = stops.slice(1).map((b, index) => {
    const a = stops[index];
    const [pullX, pullY] = [(dx * (b.x - a.x)) / 2, (dy * (b.y - a.y)) / 2];
    return `C${a.x + pullX},${a.y + pullY} ${b.x - pullX},${b.y - pullY} ${b.x},${b.y}`;
  });
  return {
    line: `M${stops[0].x},${stops[0].y} ${curves.join(" ")}`,
    head: `M${end.x - 4.5 * dy},${end.y - 4.5 * dx} L${end.x + 7 * dx},${end.y + 7 * dy} L${end.x + 4.5 * dy},${end.y + 4.5 * dx} Z`,
  };
}

/** @type {(metrics: Api.Metrics, link: Link, path: {line: string, head: string}, middle: Point) => import("../view.js").Content} */
function edge(metrics, { to, input }, { line, head }, { x, y }) {
  const bolt = metrics.components[to];
  const { from, stream, grouping, fields } = /** @type {Api.Edge[]} */ (bolt.inputs)[input];
  const flow = perSecond(metrics, bolt.recent.inputs?.[input]);
  const how = fields?.length ? `by ${fields.join(", ")}` : grouping;
  return el(
    "g.edge",
    { class: flow > 0 && "flowing" },
    el("title", `${from} to ${bolt.name}: stream ${stream}, grouping ${grouping} ${fields?.join(", ") ?? ""}`),
    el("path.line", { d: line, "stroke-width": 1.5 + Math.log10(1 + flow) * 0.7 }),
    flow > 0 && el("path.pulse", { d: line }),
    el("path.head", { d: head }),

    el("text.rate", { x, y: y - 8 }, rate(flow)),
    el("text.how", { x, y: y + 16 }, clip(stream === "default" ? how : stream, 12)),
  );
}

/** @type {(metrics: Api.Metrics, component: Api.ComponentMetrics, centre: Point, bottleneck: string) => import("../view.js").Content} */
function node(metrics, component, { x, y }, bottleneck) {
  const { name, kind, recent, executors } = component;
  const capacity = metrics.ended ? 0 : Math.min(component.capacity, 1);
  const [flow, failing] = [rate(perSecond(metrics, handled(component, recent))), perSecond(metrics, failures(recent))];
  const [left, right] = [12, box.width - 12];
  const summary = `${kind} ${name}: ${flow}, ${percent(capacity)} busy${bottleneck && `, the bottleneck: ${bottleneck}`}`;
  return el(
    `a.node.${kind}`,
    { key: name, href: link(["topologies", metrics.name, "components", name]), class: bottleneck && "bottleneck", "aria-label": summary },
    el("title", summary),
    el(
      "g",
      { transform: `translate(${x - box.width / 2} ${y - box.height / 2})` },
      el("rect.box", { ...box, rx: 10 }),
      el("text.name", { x: left, y: 22 }, shortName(name)),
      el("text.detail.end", { x: right, y: 22 }, `×${executors.length}`),
      el("text.detail", { x: left, y: 38 }, clip(`${kind} · ${runs(component)}`, 24)),
      el("text.flow", { x: left, y: 61 }, flow),
      failing > 0
        ? el("text.detail.end.bad", { x: right, y: 61 }, `${rate(failing)} fail`)
        : el("text.detail.end", { x: right, y: 61 }, `${percent(capacity)} busy`),
      el("rect.track", { x: left, y: 69, width: right - left, height: 5, rx: 2.5 }),
      el(`rect.load.${loadTone(capacity)}`, { x: left, y: 69, width: (right - left) * capacity, height: 5, rx: 2.5 }),
      bottleneck && [
        el("rect.flag", { x: 8, y: -13, width: box.width - 16, height: 19, rx: 9.5 }),
        el("text.flagged", { x: box.width / 2, y: 0 }, `Bottleneck: ${bottleneck}`),
      ],
    ),
  );
}
