import { Bolt, Output, register, reject, Tuple } from "shamal";

/** Counts one more hop, and signs the tuple's route. */
class Hop extends Bolt {
  execute(input: Tuple, out: Output): void {
    const n = input.get<i64>("n");
    if (n === i64.MAX_VALUE) reject("n is too large to add one to");
    const text = input.get<string>("text");
    const via = input.get<string[]>("via");
    via.push("assemblyscript");
    out
      .set("n", n + 1)
      .set("text", text)
      .set("via", via)
      .emit();
  }
}

register(new Hop()).stream("default", ["n", "text", "via"]);
