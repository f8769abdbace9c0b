// What a deployer can order a topology to do.
import { ApiError, asApiError, call, settle } from "../api.js";
import { duration } from "../format.js";
import { refresh } from "../poll.js";
import { go, link, route, stayed } from "../route.js";
import { el } from "../view.js";
import { checkbox, field } from "./blocks.js";
import { ask } from "./dialog.js";
import { toast } from "./toasts.js";

/**
 * Tells of a stored order until it has been carried out.
 * @param {string} tenant
 * @param {string} name
 * @param {Api.Change} change
 * @param {string} doing
 * @param {(done: Api.Change) => string} outcome
 */
export async function follow(tenant, name, change, doing, outcome) {
  const dismiss = toast("busy", doing);
  refresh();
  try {
    const done = await settle(tenant, name, change);
    toast(
      done.replay_failed ? "bad" : "good",
      outcome(done) + (done.paused_seconds ? `, after a pause of ${duration(done.paused_seconds)}` : ""),
    );
  } catch (thrown) {
    toast("bad", `${name}: ${asApiError(thrown).message}`);
  }
  dismiss();
  refresh();
}

const words = {
  activate: ["Activating", "Activated"],
  deactivate: ["Deactivating", "Deactivated"],
  rebalance: ["Rebalancing", "Rebalanced"],
  rollback: ["Rolling back", "Rolled back"],
  kill: ["Killing", "Killed"],
};

/**
 * Returns once the order is stored, and throws if it is refused.
 * @type {(name: string, action: keyof typeof words, body?: object) => Promise<void>}
 */
async function order(name, action, body) {
  const { tenant } = route.get();
  const change = await call("POST", ["topologies", name, action], { body });
  const [doing, done] = words[action];
  follow(tenant, name, change, `${doing} ${name}`, () => `${done} ${name}`);
}

/** @type {(status: Api.Status, advised?: Api.Rebalance) => void} */
export function askRebalance(status, advised = {}) {
  const { name, bolts, spouts, workers } = status;
  const suggested = new Map(Object.entries(advised.parallelism ?? {}));
  // A status does not give a spout's executors, so an empty field means no change.
  const components = new Map(Object.keys(spouts).map((spout) => [spout, /** @type {number | undefined} */ (undefined)]));
  Object.entries(bolts).forEach(([bolt, { executors }]) => components.set(bolt, executors));
  /** @type {(key: string, value?: number) => import("../view.js").Content} */
  const number = (key, value) => el("input", { type: "number", name: key, min: 1, defaultValue: value ?? "", placeholder: "unchanged" });
  ask({
    title: `Rebalance ${name}`,
    verb: "Rebalance",
    content: [
      el("p.muted", "The spouts pause while the messages in flight drain, and then new workers take over."),
      field("Workers", number("workers", advised.workers ?? workers.length)),
      el(
        "fieldset.columns",
        el("legend", "Executors"),
        [...components].map(([one, now]) => field(one, number(`of ${one}`, suggested.get(one) ?? now))),
      ),
    ],
    async submit(fields) {
      /** @type {(key: string, now?: number) => number | undefined} */
      const changed = (key, now) => (Number(fields.get(key)) === now ? undefined : Number(fields.get(key)) || undefined);
      const parallelism = Object.fromEntries([...components].map(([one, now]) => [one, changed(`of ${one}`, now)]));
      const body = { workers: changed("workers", workers.length), parallelism };
      if (!body.workers && !Object.values(parallelism).some(Boolean))
        throw new ApiError("bad_request", "That is its shape already; change a number.");
      await order(name, "rebalance", body);
    },
  });
}

/** @type {(name: string, versions: number[], running: number) => void} */
function askRollback(name, versions, running) {
  const options = versions.map((version) => el("option", { value: version }, `Version ${version}`));
  ask({
    title: `Roll back ${name}`,
    verb: "Roll back",
    content: [
      el("p.muted", `Version ${running} drains and stops. Positions and state are kept.`),
      field("Return to", el("select", { name: "version" }, el("option", { value: "" }, "The version that ran before"), options)),
    ],
    submit: (fields) => order(name, "rollback", { version: Number(fields.get("version")) || undefined }),
  });
}

/** @param {string} name */
function askKill(name) {
  const here = stayed();
  ask({
    title: `Kill ${name}?`,
    verb: "Kill",
    dangerous: true,
    content: [
      el("p", "This ends the topology, and forgets its sources' positions and its state. Its dead letters stay."),
      checkbox("Do not wait for the messages in flight", { name: "now" }),
    ],
    async submit(fields) {
      await order(name, "kill", { now: fields.has("now") });
      if (here()) go(link(["topologies"]));
    },
  });
}

/** @param {Api.Status} status */
export function orderButtons(status) {
  const { name, state, version, versions } = status;
  const others = versions.filter((kept) => kept !== version).reverse();
  const toggle = state === "inactive" ? "activate" : "deactivate";
  const onToggle = () => order(name, toggle).catch((thrown) => toast("bad", asApiError(thrown).message));
  return [
    el("button", { onClick: onToggle, class: toggle === "activate" && "primary" }, toggle === "activate" ? "Activate" : "Deactivate"),
    el("button", { onClick: () => askRebalance(status) }, "Rebalance"),
    el("a.button", { href: link(["deploy", name]) }, "Upgrade"),
    el(
      "button",
      {
        onClick: () => askRollback(name, others, version),
        disabled: !others.length,
        title: others.length ? undefined : "It has no other version",
      },
      "Roll back",
    ),
    el("button.bad", { onClick: () => askKill(name) }, "Kill"),
  ];
}
