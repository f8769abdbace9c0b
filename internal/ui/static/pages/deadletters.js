// The messages that a topology gave up on: list, inspect, replay and purge.
import { asApiError, call } from "../api.js";
import { clip, counted } from "../format.js";
import { badge, card, facts, when } from "../parts/blocks.js";
import { componentChooser } from "../parts/chooser.js";
import { ask } from "../parts/dialog.js";
import { follow } from "../parts/orders.js";
import { empty, loaded, notice } from "../parts/states.js";
import { table } from "../parts/table.js";
import { toast } from "../parts/toasts.js";
import { refresh, useGet } from "../poll.js";
import { go, link, queried, route, stayed } from "../route.js";
import { may } from "../session.js";
import { useState } from "../vendor/hooks.js";
import { el } from "../view.js";

/** @import {Polled} from "../poll.js" */

const pageSize = 50;
const longestShown = 100_000;

/** @type {(name: string, chosen: Api.Selection) => Promise<void>} */
async function replay(name, body) {
  const { tenant } = route.get();
  /** @type {Api.Selected} */
  const { count, change } = await call("POST", ["topologies", name, "dead-letters", "replay"], { body });
  if (!change) return void toast("good", "There was nothing left to replay");
  follow(
    tenant,
    name,
    change,
    `Replaying ${counted(count, "dead letter")}`,
    ({ replayed = 0, replay_failed: failed }) =>
      `Replayed ${counted(replayed, "dead letter")}${failed ? `; ${failed} failed again, and ${failed === 1 ? "is" : "are"} kept` : ""}`,
  );
}

/** @type {(name: string, chosen: Api.Selection) => Promise<void>} */
async function purge(name, body) {
  /** @type {Api.Selected} */
  const { count } = await call("POST", ["topologies", name, "dead-letters", "purge"], { body });
  toast("good", `Purged ${counted(count, "dead letter")}`);
  refresh();
}

/**
 * Counts what is chosen, and asks before it acts.
 * @type {(name: string, action: "replay" | "purge", chosen: Api.Selection, then: () => void) => Promise<void>}
 */
async function confirm(name, action, chosen, then) {
  const here = stayed();
  try {
    /** @type {Api.Selected} */
    const { count, at } = await call("POST", ["topologies", name, "dead-letters", action], { body: { ...chosen, dry_run: true } });
    if (!here()) return;
    // Letters that arrive while the question is open were not counted, and are left alone.
    const fixed = chosen.ids ? chosen : { ...chosen, until: at };
    const [verb, effect, act] =
      action === "replay"
        ? ["Replay", "Each is sent again from its source. Those that succeed are deleted, and the rest are kept.", replay]
        : ["Purge", "They are deleted, and cannot be brought back.", purge];
    ask({
      title: `${verb} ${counted(count, "dead letter")} of ${name}?`,
      verb,
      dangerous: action === "purge",
      content: el("p", effect),
      submit: () => act(name, fixed).then(() => here() && then()),
    });
  } catch (thrown) {
    toast("bad", asApiError(thrown).message);
  }
}

/** @type {(name: string, chosen: Api.Selection, which: string, then: () => void) => import("../view.js").Content} */
const buttons = (name, chosen, which, then) =>
  may("deployer") && [
    el("button.primary", { onClick: () => confirm(name, "replay", chosen, then) }, `Replay${which}`),
    el("button.bad", { onClick: () => confirm(name, "purge", chosen, then) }, `Purge${which}`),
  ];

/** @param {{name: string, status?: Api.Status}} props */
export function DeadLetters({ name, status }) {
  const [component, after] = [queried("component"), queried("after")];
  const path = ["topologies", name, "dead-letters"];
  /** @type {Polled<Api.DeadLetters>} */
  const polled = useGet(path, 5, { query: { component, after, limit: pageSize }, tuples: true });
  const [ticked, setTicked] = useState(new Set());
  const shown = (polled.data?.dead_letters ?? []).map(({ id }) => id);
  const ids = shown.filter((id) => ticked.has(id));
  /** @type {(label: string, some: string[]) => import("../view.js").Content} */
  const tick = (label, some) => {
    const checked = some.every((id) => ticked.has(id));
    const onChange = () => setTicked(new Set(checked ? ids.filter((id) => !some.includes(id)) : [...ids, ...some]));
    return el("input", { type: "checkbox", "aria-label": label, checked, onChange });
  };
  const draw = (/** @type {Api.DeadLetters} */ { dead_letters: letters, next, damaged }) => [
    damaged && notice("warn", damaged),
    letters.length
      ? table(letters, ({ id }) => id, [
          may("deployer") && [tick("Select the page", shown), ({ id }) => tick(`Select ${id}`, [id]), "tick"],
          ["Letter", ({ id }) => el("a.mono", { href: link([...path, id]) }, id.slice(0, 8))],
          ["Message", ({ message }) => el("code", clip(JSON.stringify(message) ?? "(not JSON)", 200)), "text minor"],
          ["Cause", ({ cause }) => badge(cause), "minor"],
          ["Failure", (letter) => [el("b", letter.component), " ", clip(letter.error, 200)], "text"],
          ["When", ({ time }) => when(time), "number minor"],
        ])
      : empty(
          after ? "No more dead letters" : "No dead letters",
          "A message is kept here when it is rejected, or has failed max_attempts times.",
        ),
    (after || next) &&
      el(
        "footer.actions",
        after && el("a.button", { href: link(path, { component }) }, "Oldest"),
        next && el("a.button", { href: link(path, { component, after: next }) }, "Newer"),
      ),
  ];
  return card(
    "Dead letters",
    loaded(polled, draw),
    componentChooser(Object.keys({ ...status?.spouts, ...status?.bolts }), "Any component"),
    shown.length > 0 &&
      buttons(name, ids.length ? { ids } : { component: component || undefined }, ids.length ? ` ${ids.length}` : " all", () =>
        setTicked(new Set()),
      ),
  );
}

/** @param {{name: string, id: string}} props */
export function DeadLetter({ name, id }) {
  const path = ["topologies", name, "dead-letters"];
  /** @type {Polled<Api.DeadLetters>} */
  const polled = useGet(path, Infinity, { query: { id }, tuples: true });
  const draw = (/** @type {Api.DeadLetters} */ { dead_letters: [letter] }) => {
    if (!letter) return el("div.card", empty("This dead letter is gone", "It was replayed or purged."));
    const readable = letter.message !== undefined;
    const why = facts([
      ["Cause", badge(letter.cause)],
      ["Error", el("span.bad", letter.error)],
      ["Failed by", letter.component],
      ["Attempts", String(letter.attempts)],
      ["Source", `${letter.source} task ${letter.task}, stream ${letter.stream}`],
      ["Origin", letter.origin],
      ["Stored", new Date(letter.time).toLocaleString()],
    ]);
    return el(
      "div.halves",
      card(
        "Failure",
        why,
        buttons(name, { ids: [id] }, "", () => go(link(path))),
      ),
      card(
        readable ? "Message" : "Message, in base64",
        el("pre.padded", clip(readable ? JSON.stringify(letter.message, null, 2) : (letter.msgpack ?? letter.raw ?? ""), longestShown)),
      ),
    );
  };
  return [el("h2.crumbs", el("a", { href: link(path) }, "Dead letters"), el("span.muted", "/"), el("span.mono", id)), loaded(polled, draw)];
}
