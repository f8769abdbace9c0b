// Brief news of what an order came to. Bad news stays until it is dismissed.
import { signal } from "../signal.js";
import { el } from "../view.js";

/** @typedef {{tone: "good" | "bad" | "busy", text: string}} Toast */

const shown = signal(/** @type {Toast[]} */ ([]));
const mostShown = 5;

/**
 * @param {Toast["tone"]} tone
 * @param {string} text
 * @returns {() => void} dismisses it
 */
export function toast(tone, text) {
  const added = { tone, text };
  shown.set([...shown.get(), added].slice(-mostShown));
  if (tone === "good") setTimeout(() => dismiss(added), 5000);
  return () => dismiss(added);
}

/** @param {Toast} one */
const dismiss = (one) => shown.set(shown.get().filter((other) => other !== one));

export function Toasts() {
  const draw = (/** @type {Toast} */ one) =>
    el(
      `div.toast.${one.tone}`,
      { key: one },
      one.tone === "busy" && el("span.spinner"),
      el("span.message", one.text),
      el("button.plain", { "aria-label": "Dismiss", onClick: () => dismiss(one) }, "×"),
    );
  return el("div.toasts", { "aria-live": "polite" }, shown.use().map(draw));
}
