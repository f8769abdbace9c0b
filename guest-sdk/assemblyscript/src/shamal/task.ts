import { findKey } from "./head";
import { panic } from "./host";
import { MetricKind, updateMetric } from "./metrics";
import { Tuple } from "./tuple";
import { Value } from "./value";

/** A stream that a bolt reads. */
@final
export class Input {
  constructor(
    readonly component: string,
    readonly stream: string,
  ) {}
}

/** One running instance of a component: its place in the topology, its config and its metrics. */
@final
export class Task {
  readonly topology: string;
  readonly component: string;
  /** Which of the component's tasks this is, from 0. */
  readonly index: i32;
  /** How many tasks the component has. */
  readonly tasks: i32;
  /** The component's `config`. A bad read stops the instance and names the key. */
  readonly config: Tuple;
  /** A bolt's inputs, in the order of the topology file. */
  readonly inputs: Input[];
  private readonly context: Tuple;
  private readonly direct: Map<string, i32>;

  constructor(context: Tuple) {
    this.context = context;
    this.topology = context.get<string>("topology");
    this.component = context.get<string>("component");
    this.index = context.get<i32>("task");
    this.tasks = context.get<i32>("tasks");
    this.config = new Tuple(context._memory, findKey(context._at, "config"), 0, 0);
    this.inputs = context
      .getOr<Map<string, Value>[]>("inputs", [])
      .map<Input>((input) => new Input(input.get("component").as<string>(), input.get("stream").as<string>()));
    this.direct = context.getOr("direct_tasks", new Map<string, i32>());
  }

  /** Returns how many tasks a direct emit can choose from: 0 if nothing reads `stream` with `grouping: direct`. */
  directTasks(stream: string): i32 {
    return this.direct.has(stream) ? this.direct.get(stream) : 0;
  }

  /** Returns the cursor that a spout should go on after, as a string or a Uint8Array, or null to start afresh. */
  resumeCursor<T>(): T | null {
    return this.context.has("cursor") ? this.context.get<T>("cursor") : null;
  }

  /** Adds to a counter. A name matches [a-z][a-z0-9_]{0,63}; a component keeps 64 metrics and drops further names. */
  count(name: string, delta: f64 = 1): void {
    updateMetric(MetricKind.Counter, name, delta);
  }

  /** Sets a gauge. Names are as for `count`. */
  gauge(name: string, value: f64): void {
    updateMetric(MetricKind.Gauge, name, value);
  }
}

let task: Task | null = null;

export function openTask(context: ArrayBuffer): void {
  task = new Task(new Tuple(context, changetype<usize>(context), 0, 0));
}

export function currentTask(): Task {
  if (task === null) panic("there is no task before open: move this from the constructor or the top level to open()");
  return changetype<Task>(task);
}
