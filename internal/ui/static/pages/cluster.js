// The operator's view of the machines, and of the workers on them.
import { asApiError, call } from "../api.js";
import { sum } from "../figures.js";
import { bytes, cores, count } from "../format.js";
import { badge, card, heading, meter, tiles, when } from "../parts/blocks.js";
import { ask } from "../parts/dialog.js";
import { empty, loaded, notice } from "../parts/states.js";
import { table } from "../parts/table.js";
import { toast } from "../parts/toasts.js";
import { refresh, useGet, usePoll } from "../poll.js";
import { link } from "../route.js";
import { allTenants } from "./tenants.js";
import { el } from "../view.js";

export function Cluster() {
  /** @type {import("../poll.js").Polled<Api.Machines>} */
  const polled = useGet(["machines"], 3, { tenant: "" });
  const workers = usePoll(polled.data ? "workers" : "", loadWorkers, 10);
  return [
    heading("Cluster", polled.data?.leader ? `Scheduled by the nimbus ${polled.data.leader}` : "Machines, and the workers on them"),
    loaded(polled, ({ machines }) => [
      tiles([
        ["Machines", count(machines.length), `${machines.filter(({ state }) => state === "ready").length} ready`],
        ["Workers", count(sum(machines, (machine) => machine.workers)), "of all tenants"],
        ["Cores", cores(sum(machines, (machine) => machine.cpus)), `${cores(sum(machines, (machine) => machine.free_cpus))} free`],
        ["Memory", bytes(sum(machines, (machine) => machine.memory)), `${bytes(sum(machines, (machine) => machine.free_memory))} free`],
      ]),
      machines.map(({ name, stuck }) => stuck && notice("warn", `${name} cannot finish draining. ${stuck}`)),
      card(
        "Machines",
        machines.length ? machineTable(machines) : empty("No machines", ["Start ", el("code", "shamal supervisor"), " on each."]),
      ),
      card("Workers", loaded(workers, workerTable)),
    ]),
  ];
}

/** @type {(all: number, free: number, format: (value: number) => string) => import("../view.js").Content} */
const inUse = (all, free, format) => (all ? meter(1 - free / all, `${format(all - free)} of ${format(all)}`) : "–");

/** @param {Api.Machine[]} machines */
const machineTable = (machines) =>
  table(machines, ({ name }) => name, [
    ["Name", ({ name }) => el("b", name)],
    ["State", ({ state }) => badge(state)],
    ["Address", ({ address }) => el("code", address), "minor"],
    ["CPU", ({ cpus, free_cpus: free }) => inUse(cpus, free, cores), "minor"],
    ["Memory", ({ memory, free_memory: free }) => inUse(memory, free, bytes), "minor"],
    ["Workers", ({ workers, max_workers: most }) => (most ? `${workers} of ${most}` : workers), "number"],
    ["Release", ({ release }) => release, "minor"],
    ["Started", ({ state, started }) => (state === "down" ? "–" : when(started)), "number minor"],
    [el("span.unseen", "Actions"), machineButton, "number"],
  ]);

/** @param {Api.Machine} machine */
function machineButton({ name, state }) {
  const order = (/** @type {string} */ action) => call("POST", ["machines", name, action], { tenant: "" }).then(refresh);
  if (state === "leaving") return null;
  if (state !== "ready")
    return el("button.small", { onClick: () => order("resume").catch((thrown) => toast("bad", asApiError(thrown).message)) }, "Resume");
  const content = el("p", "Its workers move to other machines, and it is given no more until it is resumed.");
  return el(
    "button.small",
    { onClick: () => ask({ title: `Drain ${name}?`, verb: "Drain", content, submit: () => order("drain") }) },
    "Drain",
  );
}

/**
 * Asks for one tenant's statuses at a time, so that a large cluster is not asked for all at once.
 * @param {AbortSignal} signal
 */
async function loadWorkers(signal) {
  const workers = [];
  for (const { name: tenant } of await allTenants(signal)) {
    /** @type {Api.Topologies} */
    const { topologies } = await call("GET", ["topologies"], { tenant, signal });
    /** @type {PromiseSettledResult<Api.Status>[]} */
    const statuses = await Promise.allSettled(topologies.map(({ name }) => call("GET", ["topologies", name], { tenant, signal })));
    for (const status of statuses) {
      if (status.status === "fulfilled")
        workers.push(...status.value.workers.map((worker, index) => ({ ...worker, index, of: status.value })));
      else if (asApiError(status.reason).code !== "not_found") throw status.reason;
    }
  }
  return workers.filter(({ machine }) => machine);
}

/** @param {Awaited<ReturnType<typeof loadWorkers>>} workers */
function workerTable(workers) {
  if (!workers.length) return empty("No workers", "Each topology that is deployed gets its own.");
  return table(workers, ({ of, index }) => `${of.tenant}/${of.name}/${index}`, [
    ["Topology", ({ of }) => el("a.strong", { href: link(["topologies", of.name], {}, of.tenant) }, of.name)],
    ["Tenant", ({ of }) => of.tenant],
    ["State", ({ of }) => badge(of.state), "minor"],
    ["Machine", ({ machine }) => machine],
    ["Worker", ({ index }) => index, "number"],
    ["Process", ({ pid }) => pid || "none", "number minor"],
    ["Restarts", ({ restarts }) => restarts, "number minor"],
  ]);
}
