import { richBolt } from "shamal";

/** Returns the message of what `act` throws. */
function thrown(act) {
  try {
    act();
  } catch (error) {
    return error.message;
  }
}

/** Uses state while it is being put. */
class Late {
  constructor(state) {
    this.toJSON = () => [state.get("n")];
  }
}

export default richBolt({
  state: true,
  request: () => null,
  execute(tuple, out) {
    const { state } = out;
    state.put("n", (state.get("n", "int") ?? 0) + 1);
    if (tuple.refuse) {
      out.fail(tuple, "refused");
      return;
    }
    state.put("wrapped", new Late(state));
    if (tuple.misuse) {
      const errors = [
        () => state.get("wrapped", ["string"]),
        () => state.put("n", undefined),
        () => state.put("n", 1, 60_000),
        () => state.get(1),
      ].map(thrown);
      out.emit({ errors }, { anchors: [tuple] });
    }
    out.ack(tuple);
  },
  finish(out) {
    const { state } = out;
    for (const key of state.keys()) {
      out.emit({ ...key, n: state.get("n"), wrapped: state.get("wrapped") });
    }
    const late = thrown(() => [...state.keys()].map(() => state.get("n")));
    const nested = thrown(() => {
      for (const _ of state.keys()) {
        state.keys().next();
      }
    });
    out.emit({ late, nested });
  },
});
