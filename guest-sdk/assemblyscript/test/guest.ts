import { Bolt, Output, register, Tuple } from "shamal";

console.log("top level");

class Reading {
  readonly n: f64;

  constructor(input: Tuple) {
    this.n = input.get<f64>("n");
  }
}

function endless(text: string): string {
  return endless(text) + text;
}

class Guest extends Bolt {
  private finished: i32 = 0;
  private kept: Tuple[] = [];

  execute(input: Tuple, out: Output): void {
    const op = input.get<string>("op");
    if (op === "divide") out.set("value", 100 / input.get<i32>("n"));
    else if (op === "nested")
      out.set(
        "value",
        [input].map<f64>((tuple) => new Reading(tuple).n),
      );
    else if (op === "u8") out.set("value", input.get<u8>("n"));
    else if (op === "i64") out.set("value", input.get<i64>("n"));
    else if (op === "u64") out.set("value", input.get<u64>("n"));
    else if (op === "text") out.set("value", input.get<string | null>("é"));
    else if (op === "rest") out.rest(input).set("op", "new");
    else if (op === "keep") out.set("value", this.kept.push(input));
    else if (op === "recall") out.set("value", this.kept[0].get<string>("name"));
    else if (op === "host") out.set("value", [f64(Date.now()), Math.random()]);
    else if (op === "recurse") out.set("value", endless(op));
    else if (op === "late") {
      out.set("pad", "x".repeat(1000)).emit();
      out.set("value", input.get<i32>("n"));
    } else if (op === "forget") {
      out.set("value", 1);
      return;
    }
    out.emit();
    this.finished++;
  }

  finish(out: Output): void {
    out.set("value", this.finished).emit();
  }
}

register(new Guest());
