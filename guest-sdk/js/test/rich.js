import { richBolt } from "shamal";

const held = [];

export default richBolt({
  input: { path: "string" },
  async request({ path }, { config }) {
    return path === "nonsense" ? path : config.base + path;
  },
  execute(tuple, out) {
    if (tuple.op === "hold") {
      held.push(tuple);
      return;
    }
    if (tuple.op === "ask") {
      let value;
      try {
        value = out.response().status;
      } catch (error) {
        value = error.name;
      }
      out.emit({ value }, { anchors: [tuple] });
    }
    out.ack(tuple);
  },
  drain: (out) => out.ack(held.splice(0)),
});
