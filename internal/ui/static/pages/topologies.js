// A tenant's topologies.
import { badge, heading, when } from "../parts/blocks.js";
import { empty, loaded } from "../parts/states.js";
import { table } from "../parts/table.js";
import { useGet } from "../poll.js";
import { link, queried, replace, route, setQuery } from "../route.js";
import { isLocal, may } from "../session.js";
import { useEffect } from "../vendor/hooks.js";
import { el, withValue } from "../view.js";

export function Topologies() {
  /** @type {import("../poll.js").Polled<Api.Topologies>} */
  const polled = useGet(["topologies"], 3);
  const only = isLocal() && polled.data?.topologies[0]?.name;
  useEffect(() => {
    if (only) replace(link(["topologies", only]));
  }, [only]);
  const filter = queried("filter");
  return [
    heading(
      "Topologies",
      `In the tenant ${route.get().tenant}`,
      el("input.filter", {
        type: "search",
        placeholder: "Filter",
        "aria-label": "Filter topologies",
        value: filter,
        onInput: withValue((text) => setQuery({ filter: text })),
      }),
      may("deployer") && el("a.button.primary", { href: link(["deploy"]) }, "Deploy a topology"),
    ),
    loaded(polled, ({ topologies }) => el("div.card", listing(topologies, filter.toLowerCase()))),
  ];
}

/** @type {(topologies: Api.Summary[], filter: string) => import("../view.js").Content} */
function listing(topologies, filter) {
  if (!topologies.length) {
    const how = [
      el("a", { href: link(["deploy"]) }, "Deploy the sample"),
      ", or run ",
      el("code", "shamal deploy"),
      " beside a topology file.",
    ];
    return empty("No topologies yet", may("deployer") ? how : "A token with the role deployer can start one.");
  }
  const shown = topologies.filter(({ name, state }) => `${name} ${state}`.toLowerCase().includes(filter));
  if (!shown.length) return empty("No topology matches", "The filter looks at names and states.");
  return table(shown, ({ name }) => name, [
    ["Name", ({ name }) => el("a.strong", { href: link(["topologies", name]) }, name)],
    ["State", ({ state }) => badge(state)],
    ["Why", ({ reason }) => el("span.muted", { title: reason }, reason ?? "–"), "text minor"],
    ["Version", ({ version }) => version, "number"],
    ["Workers", ({ workers }) => workers, "number"],
    ["Created", ({ created }) => when(created), "number minor"],
  ]);
}
