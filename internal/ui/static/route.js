// The address after # says all that a page shows, as #/TENANT/PAGE/...?FILTERS, so that any link can be shared.
import { signal } from "./signal.js";

/** @typedef {Record<string, string | number | boolean | undefined>} Query */

/** @param {string} segment */
function decode(segment) {
  try {
    return decodeURIComponent(segment);
  } catch {
    return segment;
  }
}

function read() {
  const [, address = "", query = ""] = /^#\/([^?]*)\??(.*)$/.exec(location.hash) ?? [];
  const [tenant = "", ...path] = address.split("/").filter(Boolean).map(decode);
  return { tenant, path, query: new URLSearchParams(query) };
}

export const route = signal(read());
addEventListener("hashchange", () => route.set(read()));

/**
 * Joins and escapes a path and its query. Empty parameters are left out.
 * @param {string[]} path
 * @param {Query} [query]
 */
export function address(path, query = {}) {
  const given = Object.entries(query).filter(([, value]) => value !== undefined && value !== "" && value !== false);
  const search = new URLSearchParams(given.map(([name, value]) => [name, String(value)])).toString();
  return path.map(encodeURIComponent).join("/") + (search && `?${search}`);
}

/** @type {(path: string[], query?: Query, tenant?: string) => string} */
export const link = (path, query, tenant = route.get().tenant) => `#/${address([tenant, ...path], query)}`;

/** @param {string} target from link */
export function go(target) {
  location.hash = target;
}

/**
 * Goes somewhere without adding to the browser's history.
 * @param {string} target from link
 */
export function replace(target) {
  history.replaceState(null, "", target);
  route.set(read());
}

/** Returns a test of whether the user is still on this page, for whatever goes on after a wait. */
export function stayed() {
  const place = () => link(route.get().path);
  const began = place();
  return () => place() === began;
}

/** @param {Query} changes */
export function setQuery(changes) {
  const { path, query } = route.get();
  replace(link(path, { ...Object.fromEntries(query), ...changes }));
}

/** @param {string} name */
export const queried = (name) => route.get().query.get(name) ?? "";
