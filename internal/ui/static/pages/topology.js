// The heading and the tabs that all of one topology's pages share.
import { ago, counted } from "../format.js";
import { badge, heading } from "../parts/blocks.js";
import { Log } from "../parts/log.js";
import { orderButtons } from "../parts/orders.js";
import { loaded, noSuchPage, notice, unreachable } from "../parts/states.js";
import { useGet } from "../poll.js";
import { link } from "../route.js";
import { isLocal, may } from "../session.js";
import { h } from "../vendor/preact.js";
import { el } from "../view.js";
import { Component } from "./component.js";
import { DeadLetter, DeadLetters } from "./deadletters.js";
import { Details } from "./details.js";
import { Overview } from "./overview.js";
import { Trace, Traces } from "./traces.js";

const tabs = [
  ["", "Overview"],
  ["traces", "Traces"],
  ["dead-letters", "Dead letters"],
  ["logs", "Log"],
  ["details", "Details"],
];

/** @param {{name: string, below: string[]}} props */
export function Topology({ name, below: [tab = "", item] }) {
  /** @type {import("../poll.js").Polled<Api.Status>} */
  const polled = useGet(["topologies", name], 2);
  const status = polled.data;
  const current = tab === "components" ? "" : tab;
  const about = status
    ? [!isLocal() && `Version ${status.version}`, counted(status.workers.length, "worker"), `started ${ago(status.created)}`]
        .filter(Boolean)
        .join(" · ")
    : polled.error?.code === "not_found"
      ? "It does not run. If it was killed, its dead letters are kept."
      : "…";
  const letters = tab === "dead-letters" && (item ? h(DeadLetter, { name, id: item }) : h(DeadLetters, { name, status }));
  return [
    heading([name, status && badge(status.state)], about, status && may("deployer") && status.state !== "killing" && orderButtons(status)),
    el(
      "nav.tabs",
      { "aria-label": "Topology" },
      tabs.map(([path, label]) =>
        el("a", { href: link(["topologies", name, path].filter(Boolean)), "aria-current": path === current ? "page" : undefined }, label),
      ),
    ),
    status?.reason && notice(status.state === "failed" ? "bad" : "warn", status.reason),
    unreachable(status?.unreachable),
    letters || loaded(polled, (known) => page(known, tab, item)),
  ];
}

/** @type {(status: Api.Status, tab: string, item?: string) => import("../view.js").Content} */
function page(status, tab, item) {
  const { name } = status;
  if (tab === "") return h(Overview, { status });
  if (tab === "components" && item) return h(Component, { key: item, name, component: item });
  if (tab === "traces") return item ? h(Trace, { name, id: item }) : h(Traces, { status });
  if (tab === "logs") return h(Log, { name });
  if (tab === "details") return h(Details, { status });
  return noSuchPage();
}
