/** @import { RichOutput, Tuple } from "shamal" */
import { Reject, read, richBolt, Unavailable } from "shamal";
import { lifecycle } from "../lifecycle.js";

/** @type {Tuple[]} */
const kept = [];

/** @param {Tuple} tuple */
const nameOf = (tuple) => read(tuple, { name: "string" }).name;

/** @param {RichOutput} out */
function join(out) {
  if (kept.length > 0) {
    out.emit({ names: kept.map(nameOf) }, { anchors: kept });
    out.ack(kept.splice(0));
  }
}

/**
 * @param {new (message: string) => Error} Cause
 * @returns {(tuple: Tuple, out: RichOutput) => void}
 */
const failAs = (Cause) => (tuple, out) => {
  for (const failed of [...kept.splice(0), tuple]) {
    out.fail(failed, new Cause(nameOf(failed)));
  }
};

/** @type {Record<string, (tuple: Tuple, out: RichOutput) => void>} */
const ops = {
  hold: (tuple) => kept.push(tuple),
  join(tuple, out) {
    kept.push(tuple);
    join(out);
  },
  extend(tuple, out) {
    out.extend(kept);
    out.ack(tuple);
  },
  error: failAs(Error),
  reject: failAs(Reject),
  unavailable: failAs(Unavailable),
  unanchored(tuple, out) {
    out.emit({ value: 1 });
    out.ack(tuple);
  },
  direct(tuple, out) {
    out.emit({ value: 1 }, { stream: "side", task: 1, anchors: [tuple] });
    out.ack(tuple);
  },
};

export default richBolt({
  ...lifecycle,
  input: { op: "string" },
  execute: (tuple, out) => ops[tuple.op](tuple, out),
  tick: (out) => out.extend(kept),
  drain: join,
  finish: (out) => out.emit({ event: "finish" }),
});
