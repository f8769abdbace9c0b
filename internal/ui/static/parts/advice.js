import { may } from "../session.js";
import { el } from "../view.js";
import { copyable } from "./blocks.js";
import { askRebalance } from "./orders.js";

/** @type {Record<Api.Advice["kind"], string>} */
export const bottlenecks = {
  none: "",
  cpu: "CPU",
  io: "I/O wait",
  hot_key: "hot key",
  max_pending: "max_pending",
  ackers: "ackers",
  cores: "cores",
};

/** @type {(advice: Api.Advice, status: Api.Status) => import("../view.js").Content} */
export function adviceCard({ kind, summary, evidence, remedy, command, rebalance }, status) {
  const found = kind !== "none";
  return el(
    "section.card.advice",
    { class: found && "found", "aria-label": "Advice" },
    el("div", el("h2", found ? `Bottleneck: ${bottlenecks[kind]}` : "Advice"), el("p", summary), remedy && el("p", remedy)),
    el(
      "ul.muted",
      evidence.map((line) => el("li", line)),
    ),
    command &&
      el(
        "div.actions",
        copyable(command),
        rebalance && may("deployer") && el("button.primary", { onClick: () => askRebalance(status, rebalance) }, "Apply…"),
      ),
  );
}
