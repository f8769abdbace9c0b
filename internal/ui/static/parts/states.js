// What a page shows while it waits, when it has nothing, and when something is wrong.
import { refresh } from "../poll.js";
import { link } from "../route.js";
import { el } from "../view.js";

/** @import {Content} from "../view.js" */

/**
 * The server's messages put commands in backquotes.
 * @type {(part: Content) => Content}
 */
const withCommands = (part) =>
  typeof part === "string" ? part.split(/`(shamal [^`]*)`/).map((piece, index) => (index % 2 ? el("code", piece) : piece)) : part;

/** @type {(title: string, ...advice: Content[]) => Content} */
export const empty = (title, ...advice) => el("div.empty", el("h3", title), ...advice.map((part) => part && el("p", [withCommands(part)])));

/** @type {(tone: "bad" | "warn" | "info", ...content: Content[]) => Content} */
export const notice = (tone, ...content) =>
  el(`div.notice.${tone}`, { role: tone === "bad" ? "alert" : "status" }, ...content.map(withCommands));

export const noSuchPage = () => empty("There is no such page", el("a", { href: link(["topologies"]) }, "Go to the topologies"));

/** @param {string[]} [machines] */
export const unreachable = (machines = []) =>
  machines.length > 0 && notice("warn", `This is incomplete: no answer came from ${machines.join(", ")}.`);

/**
 * Draws data once there is some, and says so if it has gone stale.
 * @template T
 * @param {import("../poll.js").Polled<T>} polled
 * @param {(data: T) => Content} draw
 * @returns {Content}
 */
export function loaded({ data, error }, draw) {
  if (data !== undefined) return [error && notice("warn", el("strong", "Not up to date. "), error.message), [draw(data)]];
  if (!error) return el("div.loading", { role: "status" }, el("span.spinner"), "Loading");
  const title = { not_found: "Not found", forbidden: "This token may not see that" }[error.code] ?? "This could not be loaded";
  return el("div", { role: "alert" }, empty(title, error.message, el("button", { onClick: refresh }, "Try again")));
}
