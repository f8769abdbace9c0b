import { link } from "../route.js";
import { el } from "../view.js";
import { badge, when } from "./blocks.js";
import { table } from "./table.js";

/**
 * Lists traced messages, each a link to its trees.
 * @type {(name: string, messages: Api.TracedMessage[]) => import("../view.js").Content}
 */
export const messageTable = (name, messages) =>
  table(messages, ({ id }) => id, [
    [
      "Message",
      ({ id }) => el("a.mono", { href: link(["topologies", name, "traces", id]) }, id.slice(0, 8), el("span.minor", id.slice(8))),
    ],
    ["State", ({ state }) => badge(state)],
    ["Tuple", ({ tuple }) => el("code", tuple), "text minor"],
    [
      "Last failure",
      ({ last_failure: failure }) => (failure ? [el("b", failure.component || failure.cause), " ", failure.error] : "–"),
      "text",
    ],
    ["Flights", ({ flights }) => flights, "number minor"],
    ["When", ({ time }) => when(time), "number minor"],
  ]);
