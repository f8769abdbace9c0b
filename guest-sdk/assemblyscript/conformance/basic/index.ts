import { Bolt, Extension, fail, Kind, Output, reject, Tuple, unavailable, Value } from "shamal";
import { refuseIfAsked, registerGuest } from "../shared";

class Basic extends Bolt {
  open(): void {
    refuseIfAsked(this.task);
  }

  execute(input: Tuple, out: Output): void {
    const op = input.get<string>("op");
    if (op === "echo") out.rest(input).emit();
    else if (op === "split") split(input.get<string>("line"), out);
    else if (op === "rebuild") out.set("value", rebuild(input.get<Value>("value"))).emit();
    else if (op === "fields") copyFields(input, out);
    else if (op === "fan") fan(input.get<i64>("n"), input.get<i32>("size"), out);
    else if (op === "side") out.stream("side").set("value", 1).emit();
    else if (op === "direct") out.stream("side").direct(input.get<i32>("task")).set("value", 1).emit();
    else if (op === "unanchored") out.unanchored().set("value", 1).emit();
    else if (op === "error") emitAndFail(input, out, fail);
    else if (op === "reject") emitAndFail(input, out, reject);
    else if (op === "unavailable") emitAndFail(input, out, unavailable);
    else if (op === "log") logAtEachLevel(input.get<string>("text"));
    else if (op === "metric") this.measure();
    else if (op === "context") this.emitContext(input, out);
    else if (op === "panic") explode(input.get<string>("why"));
    else reject(`unknown op "${op}"`);
  }

  tick(out: Output): void {
    out.set("event", "tick").emit();
  }

  drain(out: Output): void {
    out.set("event", "drain").emit();
  }

  finish(out: Output): void {
    out.set("event", "finish").emit();
  }

  close(): void {
    console.log("closed");
  }

  private measure(): void {
    this.task.count("seen", 2);
    this.task.gauge("level", 7.5);
  }

  private emitContext(input: Tuple, out: Output): void {
    const task = this.task;
    out
      .set("topology", task.topology)
      .set("component", task.component)
      .set("task", task.index)
      .set("tasks", task.tasks)
      .set("direct_tasks", task.directTasks("side"))
      .set("greeting", task.config.get<string>("greeting"))
      .set("from", input.input.component)
      .set("stream", input.input.stream)
      .emit();
  }
}

function split(line: string, out: Output): void {
  const words = line.split(" ");
  for (let i = 0; i < words.length; i++) {
    if (words[i].length > 0) out.set("word", words[i]).emit();
  }
}

function rebuild(value: Value): Value {
  switch (value.kind) {
    case Kind.Nil:
      return Value.nil();
    case Kind.Bool:
      return Value.of(value.as<bool>());
    case Kind.Int:
      return Value.of(value.as<i64>());
    case Kind.Uint:
      return Value.of(value.as<u64>());
    case Kind.Float:
      return Value.of(value.as<f64>());
    case Kind.String:
      return Value.of(value.as<string>());
    case Kind.Bytes:
      return Value.of(value.as<Uint8Array>());
    case Kind.Array:
      return Value.of(value.as<Value[]>().map<Value>((element) => rebuild(element)));
    case Kind.Map:
      return Value.of(rebuildMap(value.as<Map<Value, Value>>()));
    default:
      return Value.of(value.as<Extension>());
  }
}

function rebuildMap(map: Map<Value, Value>): Map<Value, Value> {
  const rebuilt = new Map<Value, Value>();
  const keys = map.keys();
  for (let i = 0; i < keys.length; i++) rebuilt.set(rebuild(keys[i]), rebuild(map.get(keys[i])));
  return rebuilt;
}

function copyFields(input: Tuple, out: Output): void {
  out
    .set("s", input.get<string>("s"))
    .set("i", input.get<i64>("i"))
    .set("u", input.get<u64>("u"))
    .set("f", input.get<f64>("f"))
    .set("b", input.get<bool>("b"))
    .set("y", input.get<Uint8Array>("y"))
    .emit();
}

function fan(count: i64, size: i32, out: Output): void {
  // Each pad is made anew, so that the collector has to run within the call.
  for (let i: i64 = 0; i < count; i++) out.set("i", i).set("pad", "x".repeat(size)).emit();
}

function emitAndFail(input: Tuple, out: Output, end: (why: string) => void): void {
  out.set("value", 1).emit();
  end(input.get<string>("why"));
  throw new Error("execute went on after it had failed");
}

function logAtEachLevel(text: string): void {
  console.debug(text);
  console.info(text);
  console.warn(text);
  console.error(text);
}

function explode(why: string): void {
  throw new Error(why);
}

registerGuest(new Basic());
