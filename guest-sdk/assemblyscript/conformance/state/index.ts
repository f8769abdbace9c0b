import { Bolt, fail, Output, Tuple, Value } from "shamal";
import { refuseIfAsked, registerGuest } from "../shared";

class Cells extends Bolt {
  open(): void {
    refuseIfAsked(this.task);
  }

  execute(input: Tuple, out: Output): void {
    const op = input.get<string>("op");
    const cell = input.get<string>("cell");
    const state = out.state;
    if (op === "put" || op === "fail") state.put(cell, input.get<Value>("value"));
    else if (op === "expiring") state.putFor(cell, input.get<Value>("value"), input.get<i64>("ttl_ms"));
    else if (op === "delete") state.delete(cell);
    else if (op === "count") state.put(cell, state.getOr<i64>(cell, 0) + 1);

    if (op === "get" || op === "count") report(input, cell, out);
    else if (op === "fail") fail(input.get<string>("why"));
  }

  tick(out: Output): void {
    const first = out.state.keys().next();
    if (first !== null) out.set("first", first.get<Value>("key")).emit();
    const keys = out.state.keys();
    for (let key = keys.next(); key !== null; key = keys.next()) {
      report(key, "n", out);
      out.state.delete("n");
    }
  }

  finish(out: Output): void {
    this.tick(out);
  }

  close(): void {
    console.log("closed");
  }
}

function report(keyed: Tuple, cell: string, out: Output): void {
  out.set("key", keyed.get<Value>("key"));
  const value = out.state.get(cell);
  if (value !== null) out.set("value", value);
  out.emit();
}

registerGuest(new Cells()).keepsState();
