import { currentPending, currentResponse } from "./ahead";
import { chosenStream, draft, setField, setRest, setTask, Tracking, writeTuple } from "./draft";
import { Cause, executing, setExecuting } from "./failure";
import { panic } from "./host";
import { Pending } from "./pending";
import { ack, begin, end, flush, Op, records, writeAcks, writeExtend, writeFail } from "./records";
import { Response } from "./response";
import { currentState, State } from "./state";
import { streams } from "./streams";
import { Tuple } from "./tuple";

/** Where a Bolt emits. Calls add to one emit, in any order, until `emit` sends it. */
@final
export class Output {
  /** The current key's cells, for a bolt that is registered with `keepsState`. */
  get state(): State {
    return currentState();
  }

  /** Adds a field: anything that `Tuple.get` reads, a Tuple, or any kind of array. Null is nil. */
  @inline
  set<T>(name: string, value: T): Output {
    setField<T>(name, value);
    return this;
  }

  /** Adds every field of `tuple` that `set` does not name. */
  rest(tuple: Tuple): Output {
    setRest(tuple);
    return this;
  }

  /** Chooses a declared stream in place of "default". */
  stream(name: string): Output {
    draft.stream = streams._index(name);
    return this;
  }

  /** Chooses the receiving task, from 0 to below `Task.directTasks`. */
  direct(task: i32): Output {
    setTask(task);
    return this;
  }

  /** Leaves the input's tree: if the emit is lost or fails, nothing is replayed. */
  unanchored(): Output {
    draft.tracking = Tracking.None;
    return this;
  }

  @inline
  emit(): void {
    emitFromInput();
  }

  /** In an HttpBolt's `execute`, waits for the answer to the tuple's request, as `Pending.wait` does. */
  response(): Response {
    return currentResponse();
  }

  /** The same request, to handle its failure yourself. It is null if `request` gave none. */
  pending(): Pending | null {
    return currentPending();
  }

  /** Starts the current tuple's `message_timeout` again, and flushes. Outside `execute` it does nothing. */
  extend(): void {
    if (executing !== 0) writeExtend(executing);
  }

  /** Hands what is buffered to the host now, and blocks under back-pressure. */
  flush(): void {
    flush();
  }
}

/** Where a RichBolt emits and settles. Each emit needs `anchor`, `anchorAll` or `unanchored`. */
@final
export class RichOutput {
  /** The current key's cells, for a bolt that is registered with `keepsState`. */
  get state(): State {
    return currentState();
  }

  /** Adds a field, as `Output.set` does. */
  @inline
  set<T>(name: string, value: T): RichOutput {
    setField<T>(name, value);
    return this;
  }

  /** Adds every field of `tuple` that `set` does not name. */
  rest(tuple: Tuple): RichOutput {
    setRest(tuple);
    return this;
  }

  /** Chooses a declared stream in place of "default". */
  stream(name: string): RichOutput {
    draft.stream = streams._index(name);
    return this;
  }

  /** Chooses the receiving task, from 0 to below `Task.directTasks`. */
  direct(task: i32): RichOutput {
    setTask(task);
    return this;
  }

  /** Joins the tree of an unsettled tuple. */
  anchor(tuple: Tuple): RichOutput {
    draft.tracking = Tracking.Chosen;
    draft.prefix.put<u64>(idOf(tuple));
    return this;
  }

  anchorAll(tuples: Tuple[]): RichOutput {
    draft.tracking = Tracking.Chosen;
    for (let i = 0; i < tuples.length; i++) this.anchor(tuples[i]);
    return this;
  }

  /** Joins no tree. In `finish` it starts one, as it does in `tick` and `drain` if the bolt keeps state. */
  unanchored(): RichOutput {
    draft.tracking = Tracking.None;
    return this;
  }

  emit(): void {
    if (draft.tracking === Tracking.Default) panic("a RichBolt's emit needs anchor(), anchorAll() or unanchored()");
    if (draft.tracking === Tracking.None) draft.prefix.size = 0;
    writeAcks();
    const start = begin(Op.Emit, 0, chosenStream());
    records.put<u32>(draft.task);
    records.put<u32>(u32(draft.prefix.size / sizeof<u64>()));
    records.append(draft.prefix);
    writeTuple();
    end(start);
  }

  /** As `Output.response`, in a RichHttpBolt. */
  response(): Response {
    return currentResponse();
  }

  /** As `Output.pending`. */
  pending(): Pending | null {
    return currentPending();
  }

  ack(tuple: Tuple): void {
    const failure = tuple._unclaimedFailure();
    if (failure === null) ack(settle(tuple));
    else writeFail(settle(tuple), failure._cause, failure.reason);
  }

  /** Fails a tuple: its message is replayed, up to `max_attempts`. */
  fail(tuple: Tuple, why: string): void {
    writeFail(settle(tuple), Cause.Error, why);
  }

  /** Fails a tuple for good: its message becomes a dead letter at once. */
  reject(tuple: Tuple, why: string): void {
    writeFail(settle(tuple), Cause.Reject, why);
  }

  /** Fails a tuple for an outage: its message is replayed at no cost in attempts. */
  unavailable(tuple: Tuple, why: string): void {
    writeFail(settle(tuple), Cause.Unavailable, why);
  }

  /** Starts a tuple's `message_timeout` again, and flushes. */
  extend(tuple: Tuple): void {
    writeAcks();
    writeExtend(idOf(tuple));
  }

  /** Hands what is buffered to the host now, and blocks under back-pressure. */
  flush(): void {
    flush();
  }
}

function emitFromInput(): void {
  const anchors = u32(executing !== 0 && draft.tracking === Tracking.Default);
  const start = records.size;
  const at = records.add(16 + 8 * anchors);
  store<u32>(at, Op.Emit | (chosenStream() << 16));
  store<u32>(at, draft.task, 8);
  store<u32>(at, anchors, 12);
  store<u64>(at, executing, 16); // Without an anchor this falls in the buffer's slack.
  writeTuple();
  end(start);
}

function idOf(tuple: Tuple): u64 {
  if (tuple._id === 0) panic("the config or a key is no input: it cannot be anchored to, settled or extended");
  return tuple._id;
}

function settle(tuple: Tuple): u64 {
  tuple._settled = true;
  if (tuple._id === executing) setExecuting(0);
  return idOf(tuple);
}
