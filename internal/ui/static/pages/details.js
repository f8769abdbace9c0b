// Where a topology runs, what it runs, and what it has been ordered to do.
import { bytes, cores, duration, shortDigest } from "../format.js";
import { badge, card, copyable, facts, when } from "../parts/blocks.js";
import { table } from "../parts/table.js";
import { useGet } from "../poll.js";
import { isLocal } from "../session.js";
import { el } from "../view.js";

/** @param {{status: Api.Status}} props */
export function Details({ status }) {
  /** @type {import("../poll.js").Polled<Api.Metrics>} */
  const { data: metrics } = useGet(["topologies", status.name, "metrics"], 2);
  const workers = status.workers.map((worker, index) => ({
    ...worker,
    index,
    load: metrics?.ended ? undefined : metrics?.workers.find((measured) => measured.worker === index),
    hosts: metrics?.components.filter(({ executors }) => executors.some((executor) => executor.worker === index)).map(({ name }) => name),
  }));
  const [modules, endpoints] = [Object.entries(status.modules ?? {}), Object.entries(status.endpoints ?? {})];
  return [
    card(
      "Workers",
      table(workers, ({ index }) => index, [
        ["Worker", ({ index }) => index],
        !isLocal() && ["Machine", ({ machine }) => machine ?? "–"],
        ["Process", ({ pid }) => pid || "none", "minor"],
        ["Runs", ({ hosts }) => hosts?.join(", "), "text minor"],
        ["Cores", ({ load }) => (load ? cores(load.recent_cores) : "–"), "number"],
        ["Memory", ({ load }) => (load ? bytes(load.memory_bytes) : "–"), "number"],
        ["Restarts", ({ restarts }) => restarts, "number"],
      ]),
    ),
    endpoints.length > 0 && card("Endpoints", facts(endpoints.map(([spout, path]) => [spout, copyable(location.origin + path)]))),
    modules.length > 0 &&
      card("Modules", facts(modules.map(([component, module]) => [component, el("code", { title: module }, shortDigest(module))]))),
    status.changes?.length > 0 &&
      card(
        "Changes",
        table(status.changes.toReversed(), ({ id }) => id, [
          ["Order", ({ action, version }) => [el("b", action), version ? el("span.muted", ` version ${version}`) : ""]],
          ["State", ({ state }) => badge(state)],
          ["Outcome", outcome, "wraps"],
          ["Ordered", ({ ordered }) => when(ordered), "number minor"],
        ]),
      ),
  ];
}

/** @param {Api.Change} change */
const outcome = (change) =>
  [
    change.error?.message,
    change.unplaced,
    change.rolled_back_to && `version ${change.rolled_back_to} runs in its place`,
    change.paused_seconds && `paused for ${duration(change.paused_seconds)}`,
    change.drain_cut_short && "the drain was cut short",
    change.replayed && `${change.replayed} replayed`,
    change.replay_failed && `${change.replay_failed} failed again`,
  ]
    .filter(Boolean)
    .join("; ") || "–";
