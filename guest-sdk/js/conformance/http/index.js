/** @import { Output, Response, Tuple } from "shamal" */
import { bolt, fetch, Reject, read, send } from "shamal";
import { lifecycle } from "../lifecycle.js";

const FIELDS = /** @type {const} */ ({
  method: "string",
  url: "string",
  text: "string",
  note: "string",
  body: "bytes",
  timeout_ms: "int",
});

/** @param {Tuple} tuple */
function requestOf(tuple) {
  const { method, url, text, note, body, timeout_ms } = read(tuple, FIELDS);
  return {
    method,
    url: url + encodeURIComponent(text),
    headers: { "X-Note": note },
    body,
    timeout: timeout_ms,
  };
}

/** @param {Tuple} tuple */
function firstOfPair(tuple) {
  const [first, second] = [send(requestOf(tuple)), send(requestOf(tuple))];
  try {
    return first.wait();
  } finally {
    second.cancel();
  }
}

/** @type {Record<string, (tuple: Tuple, out: Output) => Response | Promise<Response> | undefined>} */
const ops = {
  ahead: (_, out) => out.response(),
  fetch: (tuple) => fetch(requestOf(tuple)),
  pair: firstOfPair,
};

export default bolt({
  ...lifecycle,
  input: { op: "string" },
  request(tuple) {
    if (tuple.op === "refuse") {
      throw new Reject("refused");
    }
    return ["ahead", "ignore"].includes(tuple.op) ? requestOf(tuple) : null;
  },
  async execute(tuple, out) {
    const response = await ops[tuple.op]?.(tuple, out);
    if (response) {
      out.emit({
        status: response.check().status,
        reply: response.headers.get("X-Reply") ?? "",
        body: await response.bytes(),
      });
    }
  },
});
