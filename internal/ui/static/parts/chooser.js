import { queried, setQuery } from "../route.js";
import { el, withValue } from "../view.js";

/**
 * Sets the address's component filter. One that a link gave is offered even if it no longer exists.
 * @type {(names: string[], any: string) => import("../view.js").Content}
 */
export function componentChooser(names, any) {
  const chosen = queried("component");
  return el(
    "select.filter",
    { "aria-label": "Component", value: chosen, onChange: withValue((component) => setQuery({ component, after: "" })) },
    [...new Set(["", ...names, chosen])].map((name) => el("option", { value: name }, name || any)),
  );
}
