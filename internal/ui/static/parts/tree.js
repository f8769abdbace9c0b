// One flight's tuple tree: its steps on the left, and on the right when each was queued and when it ran.
import { between, counted, duration } from "../format.js";
import { el } from "../view.js";
import { badge, facts, toneOf } from "./blocks.js";

/**
 * For each level above a node, whether a branch goes on below it there.
 * @param {Api.Node[]} nodes depth first
 */
function branches(nodes) {
  const lastChild = new Map(nodes.map(({ parent }, index) => [parent, index]));
  /** @type {boolean[][]} */
  const all = [];
  nodes.forEach(({ parent }, index) => all.push(parent < 0 ? [] : [...all[parent], lastChild.get(parent) !== index]));
  return all;
}

/** @param {Api.Node[]} nodes */
export function tree(nodes) {
  const origin = nodes[0].start ?? nodes[0].sent;
  // Machines' clocks differ, so a step can seem to come before the flight.
  const at = (/** @type {string} */ time) => Math.max(0, between(origin, time));
  const span = Math.max(...nodes.map(({ sent, start, end }) => at(end ?? start ?? sent)), 1e-9);
  /** @type {(classes: string, from: string, to: string) => import("../view.js").Content} */
  const bar = (classes, from, to) =>
    el(`span.${classes}`, { style: { left: `${(100 * at(from)) / span}%`, width: `${(100 * Math.max(0, at(to) - at(from))) / span}%` } });
  const lines = branches(nodes);
  const step = (/** @type {Api.Node} */ node, /** @type {number} */ index) => {
    const { component, task, worker, outcome, error, tuple, sent, start, end, more_children: more } = node;
    const guides = lines[index].map((goesOn, level, all) =>
      el("span.guide", { class: `${goesOn ? "on" : ""} ${level === all.length - 1 ? "turn" : ""}` }),
    );
    return el(
      "details.step",
      { open: node.parent >= 0 && Boolean(error) },
      el(
        "summary",
        el("span.who", guides, el(`span.dot.${toneOf(outcome)}`), el("b", component), el("span.muted", `[${task}]`)),
        badge(outcome),
        el(
          "span.timeline",
          start && node.parent >= 0 && bar("queued", sent, start),
          start && end && bar(`ran.${toneOf(outcome)}${node.parent < 0 ? ".whole" : ""}`, start, end),
        ),
        el("span.number", start && end ? duration(between(start, end)) : "–"),
      ),
      facts([
        ["Error", error && el("span.bad", error)],
        ["Tuple", tuple && el("code", tuple)],
        ["Queued for", start && node.parent >= 0 && duration(between(sent, start))],
        ["Worker", worker >= 0 && String(worker)],
        ["Not shown", more ? counted(more, "more child", "more children") : ""],
        ["Note", outcome === "unknown" && "It was sent, and has not settled or its record is gone."],
      ]),
    );
  };
  return el(
    "div.tree",
    el(
      "div.ruler.muted",
      el("span", "Component [task]"),
      el("span", "Outcome"),
      el("span.timeline", el("span", "0"), el("span", duration(span))),
      el("span.number", "Took"),
    ),
    nodes.map(step),
  );
}
