// Turns the arguments of `fetch` into the ABI's request.
/** @import { Request, RequestOptions } from "./shamal.js" */
import { Headers } from "./headers.js";
import { bytesOf } from "./text.js";

const MAX_TIMEOUT = 60_000;
/** The web takes these methods in any case, and others as they are. */
const USUAL_METHOD = /^(delete|get|head|options|post|put)$/i;

/**
 * @param {string | Request} target
 * @param {RequestOptions} [options]
 */
export function lowerRequest(target, options) {
  const isRequest = typeof target === "object" && target && "url" in target;
  const request = { ...(isRequest ? target : { url: target }), ...options };
  const { url, body, timeout = 0, redirect = "follow" } = request;
  // A URL from a package has href.
  if (typeof (Object(url).href ?? url) !== "string") {
    throw new TypeError("a request needs a url, as a string");
  }
  if (typeof timeout !== "number" || !(timeout >= 0)) {
    throw new TypeError("a request's timeout is a number of milliseconds");
  }
  if (redirect !== "follow") {
    throw new TypeError("redirects are always followed: leave out `redirect`");
  }
  const method = String(request.method ?? "GET");
  const headers = new Headers(request.headers);
  if (typeof body === "string" && !headers.has("content-type")) {
    headers.set("content-type", "text/plain;charset=UTF-8");
  }
  return {
    url: String(url),
    method: USUAL_METHOD.test(method) ? method.toUpperCase() : method,
    headers: Object.fromEntries(headers),
    body: lowerBody(body),
    // A number might be written as a float, after a tuple that has such a field.
    timeout_ms: BigInt(Math.ceil(Math.min(timeout, MAX_TIMEOUT))),
  };
}

/** @param {unknown} body */
function lowerBody(body) {
  if (body === undefined || body === null || typeof body === "string") {
    return body ?? undefined;
  }
  if (body instanceof ArrayBuffer || ArrayBuffer.isView(body)) {
    return bytesOf(body);
  }
  throw new TypeError(
    "a request's body is a string or bytes: use JSON.stringify for an object",
  );
}
