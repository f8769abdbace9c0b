/** @import { Output, Tuple } from "shamal" */
import { bolt, Float, panic, Reject, read, Unavailable } from "shamal";
import { lifecycle } from "../lifecycle.js";

/** @param {unknown} why */
function explode(why) {
  panic(why);
}

/**
 * @param {new (message: string) => Error} Cause
 * @returns {(tuple: Tuple, out: Output) => void}
 */
const failAs = (Cause) => (tuple, out) => {
  out.emit({ value: 1 });
  throw new Cause(read(tuple, { why: "string" }).why);
};

/** @type {Record<string, (tuple: Tuple, out: Output) => void>} */
const ops = {
  echo: (tuple, out) => out.emit(tuple),
  rebuild: ({ value }, out) => out.emit({ value }),
  fields(tuple, out) {
    const { s, i, u, f, b, y } = read(tuple, {
      s: "string",
      i: "int64",
      u: "uint64",
      f: "number",
      b: "boolean",
      y: "bytes",
    });
    out.emit({ s, i, u, f: new Float(f), b, y });
  },
  split(tuple, out) {
    const { line } = read(tuple, { line: "string" });
    for (const word of line.split(" ").filter(Boolean)) {
      out.emit({ word });
    }
  },
  fan(tuple, out) {
    const { n, size } = read(tuple, { n: "int", size: "int" });
    const pad = "x".repeat(size);
    for (let i = 0; i < n; i++) {
      out.emit({ i, pad });
    }
  },
  side: (_, out) => out.emit({ value: 1 }, { stream: "side" }),
  direct(tuple, out) {
    const { task } = read(tuple, { task: "int" });
    out.emit({ value: 1 }, { stream: "side", task });
  },
  unanchored: (_, out) => out.emit({ value: 1 }, { anchored: false }),
  error: failAs(Error),
  reject: failAs(Reject),
  unavailable: failAs(Unavailable),
  log({ text }) {
    console.debug(text);
    console.info(text);
    console.warn(text);
    console.error(text);
  },
  metric(_, out) {
    out.count("seen", 2);
    out.gauge("level", 7.5);
  },
  context(_, out) {
    out.emit({
      topology: out.topology,
      component: out.component,
      task: out.index,
      tasks: out.tasks,
      direct_tasks: out.directTasks("side"),
      greeting: out.config.greeting,
      from: out.input?.component,
      stream: out.input?.stream,
    });
  },
  panic: ({ why }) => explode(why),
};

export default bolt({
  ...lifecycle,
  input: { op: "string" },
  execute: (tuple, out) => ops[tuple.op](tuple, out),
  tick: (out) => out.emit({ event: "tick" }),
  drain: (out) => out.emit({ event: "drain" }),
  finish: (out) => out.emit({ event: "finish" }),
});
