// Why a message is being replayed: the recorded messages, and each one's flights.
import { clock, counted, shortDigest } from "../format.js";
import { badge, card, facts, when } from "../parts/blocks.js";
import { componentChooser } from "../parts/chooser.js";
import { messageTable } from "../parts/messages.js";
import { empty, loaded, unreachable } from "../parts/states.js";
import { tree } from "../parts/tree.js";
import { refresh, useGet } from "../poll.js";
import { link, queried, setQuery } from "../route.js";
import { el } from "../view.js";

/** @import {Polled} from "../poll.js" */

/** @param {{status: Api.Status}} props */
export function Traces({ status }) {
  const component = queried("component");
  const failed = Boolean(queried("failed") || component);
  // Rows that moved could not be clicked, so the list is read once; an empty one is watched.
  /** @type {Polled<Api.Traces>} */
  const polled = useGet(["topologies", status.name, "traces"], ({ messages }) => (messages.length ? Infinity : 2), {
    query: { failed, component, limit: 100 },
  });
  const nothing = failed
    ? empty("No failures", "No recent message has failed here. Each failure is recorded, with its cause.")
    : empty("No traces yet", "Each spout task traces a few messages a second, as trace_rate sets, and every failure is recorded.");
  return card(
    "Traced messages",
    loaded(polled, (traces) => [
      unreachable(traces.unreachable),
      traces.messages.length ? messageTable(status.name, traces.messages) : nothing,
    ]),
    el(
      "div.segments",
      el("button", { "aria-pressed": !failed, onClick: () => setQuery({ failed: false, component: "" }) }, "All"),
      el("button", { "aria-pressed": failed, onClick: () => setQuery({ failed: true }) }, "Failed"),
    ),
    componentChooser(Object.keys(status.bolts), "Failed by any"),
    el("button", { onClick: refresh }, "Refresh"),
  );
}

/** @param {{name: string, id: string}} props */
export function Trace({ name, id }) {
  /** @type {Polled<Api.Trace>} */
  const polled = useGet(["topologies", name, "traces", id], 3);
  return [
    el(
      "h2.crumbs",
      el("a", { href: link(["topologies", name, "traces"]) }, "Traces"),
      el("span.muted", "/"),
      el("span.mono", id),
      polled.data && badge(polled.data.state),
    ),
    loaded(polled, (trace) => [
      unreachable(trace.unreachable),
      el(
        "div.card",
        facts([
          ["Tuple", el("code", trace.tuple)],
          [
            "Source",
            [
              el("a", { href: link(["topologies", name, "components", trace.source]) }, trace.source),
              trace.origin && el("span.muted", ` at ${trace.origin}`),
            ],
          ],
          ["Sent", [counted(trace.flights, "time"), el("span.muted", ", last ", when(trace.time))]],
        ]),
      ),
      trace.attempts.map((attempt) => flight(name, attempt)),
    ]),
  ];
}

/** @type {(name: string, attempt: Api.Attempt) => import("../view.js").Content} */
function flight(name, { flight: number, failure, tree: nodes }) {
  const outcome = failure?.cause ?? nodes?.[0]?.outcome ?? "unknown";
  return card(
    [`Flight ${number}`, badge(outcome)],
    [failure && explanation(name, failure), nodes?.length ? tree(nodes) : el("p.muted.padded", "This flight's tree was not sampled.")],
  );
}

/** @type {(name: string, failure: Api.Failure) => import("../view.js").Content} */
function explanation(name, { component, task, module, error, time, attempt, source, next_retry: retry, dead_letter: dead }) {
  const letters = el("a", { href: link(["topologies", name, "dead-letters"], { component }) }, "dead letter");
  return facts([
    [
      "Failed by",
      component && [el("a", { href: link(["topologies", name, "components", component]) }, component), ` task ${task}, at ${clock(time)}`],
    ],
    ["Error", el("span.bad", error)],
    ["Module", module && el("code", { title: module }, shortDigest(module))],
    [
      "Then",
      dead ? ["Stored as a ", letters] : retry && `Replay from ${source} at ${clock(retry)}, with ${counted(attempt, "attempt")} used`,
    ],
  ]);
}
