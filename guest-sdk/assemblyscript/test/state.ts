import { RichBolt, RichOutput, register, Tuple, Value } from "shamal";

class Guest extends RichBolt {
  execute(input: Tuple, out: RichOutput): void {
    const op = input.get<string>("op");
    const state = out.state;
    if (op === "put") state.putFor("n", input.get<Value>("value"), input.getOr<i64>("ttl", 9));
    else if (op === "list") {
      const list = state.getOr<Value[]>("n", []);
      state.put("other", "this takes the place of what was read");
      out.anchor(input).set("list", list).emit();
    } else state.put("n", state.getOr<i32>("n", 0) + 1);
    if (op === "refuse") out.reject(input, "refused");
    else out.ack(input);
  }

  finish(out: RichOutput): void {
    const outer = out.state.keys();
    out.state.keys();
    outer.next();
  }
}

register(new Guest()).keepsState();
