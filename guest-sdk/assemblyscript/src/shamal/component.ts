import { panic } from "./host";
import { Output, RichOutput } from "./output";
import { Source } from "./source";
import { Streams, streams } from "./streams";
import { currentTask, Task } from "./task";
import { Tuple } from "./tuple";

/** What bolts and spouts share. Extend Bolt, RichBolt or Spout. A `throw` anywhere stops the instance. */
export abstract class Component {
  /** The running task, from `open` on. */
  get task(): Task {
    return currentTask();
  }

  /** Runs first. */
  open(): void {}

  /** Runs last, on a clean stop. */
  close(): void {}
}

/** A basic bolt: what it emits is anchored to its input, which is then acked or failed for it. */
export abstract class Bolt extends Component {
  /** Handles one tuple. Returning acks it. A bad field, `fail`, `reject` or `unavailable` fails it. */
  abstract execute(input: Tuple, out: Output): void;

  /** Runs at each `tick` of the topology file. Its emits are tracked only if it keeps state. */
  tick(out: Output): void {}

  /** Runs when upstream is waiting, any number of times. Its emits are as in `tick`. */
  drain(out: Output): void {}

  /** Runs once, at the end of finite input. Each emit starts a tracked tree. */
  finish(out: Output): void {}

  _dispatchTuple(input: Tuple, out: Output): void {
    this.execute(input, out);
  }
}

/** A bolt that anchors, acks and fails for itself, at once or in a later call. */
export abstract class RichBolt extends Component {
  /** Takes one tuple. Read its fields before you keep it: a bad one rejects it and ends the call. */
  abstract execute(input: Tuple, out: RichOutput): void;

  /** Runs at each `tick` of the topology file. */
  tick(out: RichOutput): void {}

  /** Must emit and settle what the bolt holds, because upstream waits for it. */
  drain(out: RichOutput): void {}

  /** Runs once, at the end of finite input. Each unanchored emit starts a tracked tree. */
  finish(out: RichOutput): void {}

  _dispatchTuple(input: Tuple, out: RichOutput): void {
    this.execute(input, out);
  }
}

/** How a message ended. */
export enum Outcome {
  Acked,
  DeadLettered,
}

/** A source of messages, which the host tracks and replays. */
export abstract class Spout extends Component {
  /** Emits what is ready, ideally `out.room` messages. */
  abstract next(out: Source): void;

  /** Gives the final outcome of a message that was emitted with an id. */
  verdict(id: u64, outcome: Outcome): void {}

  /** Runs before the first `next`, and after a pause. */
  activate(): void {}

  /** Runs at a pause. */
  deactivate(): void {}
}

let registered: Component | null = null;

/** Makes `component` the module's. Call it once, at the top level, and declare streams on the result. */
export function register(component: Component): Streams {
  if (registered !== null) panic("register was called twice: a module holds one component");
  registered = component;
  return streams;
}

export function registeredComponent(): Component {
  if (registered === null) panic("no component is registered: call register(new YourBolt()) at the top of index.ts");
  return changetype<Component>(registered);
}
