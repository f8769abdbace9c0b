// Calls the API of the server that the page came from.
import { address, route } from "./route.js";
import { isLocal, session, signOut } from "./session.js";

export class ApiError extends Error {
  /**
   * @param {string} code
   * @param {string} message
   */
  constructor(code, message) {
    super(message);
    this.code = code;
  }
}

/** @type {(thrown: unknown) => ApiError} */
export const asApiError = (thrown) => (thrown instanceof ApiError ? thrown : new ApiError("internal", String(thrown)));

/**
 * @typedef {object} Options
 * @property {import("./route.js").Query} [query]
 * @property {object} [body] a Blob is sent as it is, and anything else as JSON
 * @property {string} [tenant] default: the one in the address
 * @property {string} [token] default: the session's
 * @property {boolean} [tuples] the answer has tuples, whose nulls and 64-bit integers must stay as they are
 * @property {AbortSignal} [signal]
 */

/** @type {(key: string, value: unknown) => unknown} */
const emptyLists = (_, value) => value ?? []; // Go writes an empty list as null.

/** @type {(key: string, value: unknown, parsed?: {source?: string}) => unknown} */
function exactNumbers(_, value, parsed) {
  const { rawJSON } = /** @type {{rawJSON?: (text: string) => unknown}} */ (JSON);
  return typeof value === "number" && rawJSON && parsed?.source && parsed.source !== String(value) ? rawJSON(parsed.source) : value;
}

/** Longer than any wait that the page asks for. */
const readLimit = 40_000;

/**
 * @param {string} method
 * @param {string[]} path below /api/v1
 * @param {Options} [options]
 * @returns {Promise<any>}
 */
export async function call(method, path, options = {}) {
  const { body, token = session.get().token, tenant = isLocal() ? "" : route.get().tenant } = options;
  const headers = new Headers({ Authorization: `Bearer ${token}` });
  if (tenant) headers.set("Shamal-Tenant", encodeURIComponent(tenant));
  if (body) headers.set("Content-Type", body instanceof Blob ? "application/wasm" : "application/json");
  const limits = [options.signal, method === "GET" ? AbortSignal.timeout(readLimit) : undefined];
  let response, text;
  try {
    response = await fetch(`api/v1/${address(path, options.query)}`, {
      method,
      headers,
      body: body instanceof Blob ? body : JSON.stringify(body),
      signal: AbortSignal.any(limits.filter((limit) => limit !== undefined)),
    });
    text = await response.text();
  } catch {
    throw new ApiError("unreachable", isLocal() ? "The run has ended, or cannot be reached." : "The server cannot be reached.");
  }
  if (response.ok) return text ? JSON.parse(text, options.tuples ? exactNumbers : emptyLists) : undefined;
  const refusal = refusalOf(response, text);
  if (refusal.code === "unauthenticated" && token === session.get().token) signOut(refusal.message);
  throw refusal;
}

/** @type {(response: Response, text: string) => ApiError} */
function refusalOf(response, text) {
  try {
    const { code, message } = JSON.parse(text);
    if (code && message) return new ApiError(code, message);
  } catch {
    // A proxy's own page, which is reported by its status.
  }
  return new ApiError("unavailable", `The server answered with status ${response.status}.`);
}

/**
 * Waits until an order has been carried out, and throws if it failed.
 * @param {string} tenant the one that the order was sent for, which the address may no longer name
 * @param {string} topology
 * @param {Api.Change} change
 * @param {(pending: Api.Change) => void} [progress]
 */
export async function settle(tenant, topology, change, progress) {
  while (change.state === "pending") {
    progress?.(change);
    change = await call("GET", ["topologies", topology, "changes", change.id], { query: { wait: 3 }, tenant });
  }
  if (change.state === "done") return change;
  const fallback = change.rolled_back_to ? `\nVersion ${change.rolled_back_to} runs in its place.` : "";
  throw new ApiError(change.error?.code ?? "internal", (change.error?.message ?? `The ${change.action} failed.`) + fallback);
}
