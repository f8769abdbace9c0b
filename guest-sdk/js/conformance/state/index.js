/** @import { Output, Tuple } from "shamal" */
import { bolt, read } from "shamal";
import { lifecycle } from "../lifecycle.js";

/** @typedef {(tuple: Tuple, cell: string, out: Output) => void} Op */

/** @type {Op} */
const report = ({ key }, cell, out) =>
  out.emit({ key, value: out.state.get(cell) });

/** @type {Record<string, Op>} */
const ops = {
  get: report,
  put: ({ value }, cell, { state }) => state.put(cell, value),
  expiring(tuple, cell, { state }) {
    state.put(cell, tuple.value, {
      ttl: read(tuple, { ttl_ms: "int" }).ttl_ms,
    });
  },
  delete: (_, cell, { state }) => state.delete(cell),
  count(tuple, cell, out) {
    out.state.put(cell, (out.state.get(cell, "int64") ?? 0n) + 1n);
    report(tuple, cell, out);
  },
  fail(tuple, cell, { state }) {
    state.put(cell, tuple.value);
    throw new Error(read(tuple, { why: "string" }).why);
  },
};

/** @param {Output} out */
function walk(out) {
  const [first] = out.state.keys();
  if (first) {
    out.emit({ first: first.key });
  }
  for (const key of out.state.keys()) {
    report(key, "n", out);
    out.state.delete("n");
  }
}

export default bolt({
  ...lifecycle,
  state: true,
  input: { op: "string", cell: "string" },
  execute: (tuple, out) => ops[tuple.op](tuple, tuple.cell, out),
  tick: walk,
  finish: walk,
});
