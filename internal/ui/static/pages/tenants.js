// Use against quota: every tenant's for the operator, and its own for any other token.
import { call } from "../api.js";
import { bytes, compact, cores, count, duration } from "../format.js";
import { card, facts, heading, meter } from "../parts/blocks.js";
import { loaded } from "../parts/states.js";
import { usePoll } from "../poll.js";
import { link } from "../route.js";
import { may } from "../session.js";
import { el } from "../view.js";

/** Usage is kept by the minute, so a mean needs a few. */
const recentMinutes = 5;

/**
 * The token's own tenant, and for the operator all the others.
 * @type {(signal: AbortSignal) => Promise<Api.Tenant[]>}
 */
export async function allTenants(signal) {
  const options = { tenant: "", signal };
  const [own, others] = await Promise.all([call("GET", ["tenant"], options), may("operator") && call("GET", ["tenants"], options)]);
  return [own, ...(others ? others.tenants : [])];
}

/** @param {AbortSignal} signal */
async function load(signal) {
  const from = new Date(Date.now() - recentMinutes * 60_000).toISOString();
  /** @type {Api.Usage[]} */
  const usages = may("admin") ? (await call("GET", ["usage"], { tenant: "", query: { from }, signal })).usage : [];
  const rows = [];
  for (const tenant of await allTenants(signal)) {
    /** @type {Api.Holdings} */
    const held = await call("GET", ["tenant", "holdings"], { tenant: tenant.name, signal });
    rows.push({ tenant, held, usage: usages.find((usage) => usage.tenant === tenant.name) });
  }
  return rows;
}

export function Tenants() {
  const polled = usePoll("tenants", load, 15);
  return [
    may("operator")
      ? heading("Tenants", [
          "Use against quota. ",
          el("code", "shamal tenant create"),
          " adds one, and ",
          el("code", "shamal tenant update"),
          " sets its limits",
        ])
      : heading("Quota", "What this tenant uses and may use. The cluster's operator sets the limits"),
    loaded(polled, (rows) => el("div.halves", rows.map(tenantCard))),
  ];
}

/** @type {(used: number, most: number, format: (value: number) => string) => import("../view.js").Content} */
const against = (used, most, format) =>
  most ? meter(used / most, `${format(used)} of ${format(most)}`) : [format(used), el("span.muted", " · no limit")];

/** @param {{tenant: Api.Tenant, held: Api.Holdings, usage?: Api.Usage}} row */
function tenantCard({ tenant: { name, quota, paths, hosts, created }, held, usage }) {
  const seconds = usage ? Math.max(1, (Date.now() - Math.max(Date.parse(usage.from), Date.parse(created))) / 1000) : 0;
  const granted = (/** @type {string[]} */ grants) =>
    grants.length ? grants.map((grant) => el("div", el("code", grant))) : el("span.muted", "none");
  return card(
    name,
    facts([
      ["Topologies", against(held.topologies, quota.topologies, count)],
      ["Workers", against(held.workers, quota.workers, count)],
      ["Memory claimed", against(held.memory, quota.memory, bytes)],
      ["Stored", against(held.stored, quota.stored, bytes)],
      ["Cores", usage ? against(usage.cpu_seconds / seconds, quota.cpu, cores) : quota.cpu > 0 && `up to ${cores(quota.cpu)}`],
      [
        `Last ${recentMinutes} min`,
        usage && `${count(usage.messages)} messages, ${count(usage.tuples)} tuples, CPU ${duration(usage.cpu_seconds)}`,
      ],
      ["Log rate", quota.log_rate > 0 && `up to ${bytes(quota.log_rate)}/s`],
      ["API rate", quota.api_rate > 0 && `up to ${compact(quota.api_rate)} requests/s`],
      ["Paths", granted(paths)],
      ["Hosts", granted(hosts)],
    ]),
    el("a", { href: link(["topologies"], {}, name) }, "Topologies"),
  );
}
