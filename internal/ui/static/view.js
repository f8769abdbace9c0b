// Builds elements for Preact without JSX, so that there is no build step. Strings only ever become text.
import { h, isValidElement } from "./vendor/preact.js";

/** @typedef {import("./vendor/preact.js").ComponentChildren} Content */
/** @typedef {import("./vendor/preact.js").VNode<any>} Element */

/**
 * el("a.button.primary", {href}, "Deploy"). The attributes may be left out.
 * @param {string} selector a tag, and classes after dots
 * @param {...(Content | Record<string, unknown>)} rest
 * @returns {Element}
 */
export function el(selector, ...rest) {
  const [tag, ...classes] = selector.split(".");
  const first = rest[0];
  const hasAttributes = typeof first === "object" && first !== null && !Array.isArray(first) && !isValidElement(first);
  const attributes = /** @type {Record<string, unknown>} */ (hasAttributes ? rest.shift() : {});
  const names = [...classes, attributes.class].filter(Boolean).join(" ");
  return h(tag, { ...attributes, class: names || undefined }, .../** @type {Content[]} */ (rest));
}

/**
 * Adapts a handler to the value of the control that an event came from.
 * @param {(value: string) => void} handle
 */
export const withValue = (handle) => (/** @type {Event} */ event) => handle(/** @type {HTMLInputElement} */ (event.currentTarget).value);

/**
 * Adapts a handler to the fields of a form, which the browser is kept from sending.
 * @param {(fields: FormData) => unknown} handle
 */
export const withFields = (handle) => (/** @type {Event} */ event) => {
  event.preventDefault();
  handle(new FormData(/** @type {HTMLFormElement} */ (event.currentTarget)));
};
