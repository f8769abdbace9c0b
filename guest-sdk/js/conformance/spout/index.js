/** @import { Source } from "shamal" */
import { read, spout } from "shamal";
import { lifecycle } from "../lifecycle.js";

let n = 0;

/**
 * @param {Source} out
 * @param {boolean} bad
 */
function send(out, bad) {
  const cursor = String(n + 1);
  if (bad) {
    out.badInput({ origin: "origin", reason: "reason", raw: "raw", cursor });
    return;
  }
  const ways = [
    {},
    { id: 2n ** 63n + BigInt(n) },
    { tracked: false },
    { stream: "side", task: 1 },
  ];
  out.emit({ value: n }, { ...ways[n % 4], cursor });
}

export default spout({
  ...lifecycle,
  open(task) {
    lifecycle.open?.(task);
    n = Number(task.cursor ?? 0);
  },
  next(out) {
    const { count, bad, pause } = read(out.config, {
      count: "int",
      bad: "int?",
      pause: "int?",
    });
    while (out.room > 0 && n < count) {
      send(out, n === bad);
      if (n++ === pause) {
        out.wait(250);
        break;
      }
    }
    out.progress(n, count);
    if (n >= count) {
      out.end();
    }
  },
  verdict: (id, acked) => console.info(`${acked ? "acked" : "dead"} ${id}`),
  activate: () => console.info("activated"),
  deactivate: () => console.info("deactivated"),
});
