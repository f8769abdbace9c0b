// The small pieces that pages are made of.
import { ago, percent } from "../format.js";
import { el } from "../view.js";
import { toast } from "./toasts.js";

/** @import {Content} from "../view.js" */

const tones = {
  good: ["running", "ready", "acked", "done"],
  warn: ["starting", "changing", "restarting", "unplaced", "killing", "draining", "leaving", "pending", "replaying", "unavailable", "lost"],
  bad: ["failed", "down", "dead_letter", "error", "reject", "timeout"],
};

/** @param {string} state */
export const toneOf = (state) => Object.entries(tones).find(([, states]) => states.includes(state))?.[0] ?? "quiet";

/** @param {string} state */
export const badge = (state) => el(`span.badge.${toneOf(state)}`, state.replace("_", " "));

/** @type {(title: Content, about: Content, ...actions: Content[]) => Content} */
export const heading = (title, about, ...actions) =>
  el("header.heading", el("div", el("h1", [title]), el("p.muted", [about])), el("div.actions", actions));

/** @type {(title: Content, content: Content, ...tools: Content[]) => Content} */
export const card = (title, content, ...tools) => el("section.card", el("header", el("h2", [title]), el("div.actions", tools)), content);

/** @param {[label: string, value: string, detail?: Content, tone?: string | false][]} figures */
export const tiles = (figures) =>
  el(
    "dl.tiles",
    figures.map(([label, value, detail, tone]) =>
      el("div", el("dt", label), el("dd.figure", { class: tone }, value), el("dd.muted", [detail])),
    ),
  );

/** @param {[label: string, value: Content][]} pairs those with no value are left out */
export const facts = (pairs) =>
  el(
    "dl.facts",
    pairs.filter(([, value]) => value).map(([label, value]) => [el("dt", label), el("dd", [value])]),
  );

/** @param {number} share */
export const loadTone = (share) => (share >= 0.9 ? "bad" : share >= 0.7 ? "warn" : "good");

/** @type {(share: number, label?: string) => Content} */
export const meter = (share, label = percent(share)) =>
  el(
    "span.meter",
    el("span.track", el(`span.fill.${loadTone(share)}`, { style: { width: percent(Math.min(share, 1)) } })),
    el("span", label),
  );

/** @param {string} time */
export const when = (time) => el("time", { dateTime: time, title: new Date(time).toLocaleString() }, ago(time));

/** @type {(label: string, control: Content, hint?: Content) => Content} */
export const field = (label, control, hint) => el("label.field", el("span", label), control, hint && el("small.muted", [hint]));

/** @type {(label: string, attributes: Record<string, unknown>) => Content} */
export const checkbox = (label, attributes) => el("label.check", el("input", { type: "checkbox", ...attributes }), label);

/** @param {string} text */
export function copyable(text) {
  const copy = () =>
    navigator.clipboard.writeText(text).then(
      () => toast("good", "Copied"),
      () => toast("bad", "The browser did not allow copying; select the text instead."),
    );
  // There is no clipboard on a page that came over plain HTTP from another machine.
  return el("span.copyable", el("code", text), isSecureContext && el("button.small", { type: "button", onClick: copy }, "Copy"));
}
