import { chosenStream, clearDraft, draft, setField, setTask, Tracking, writeTuple } from "./draft";
import { panic } from "./host";
import { begin, end, flush, Op, records, shorten } from "./records";
import { streams } from "./streams";

const MAX_CURSOR_SIZE: usize = 64 * 1024;
const INPUT_ENDED = -1;

enum Flag {
  Untracked,
  Tracked,
  WithVerdict,
}

/** Where a Spout emits. Calls add to one message, in any order, until `emit` or `badInput` sends it. */
@final
export class Source {
  private left: i32 = 0;
  private sent: bool = false;
  private ended: bool = false;
  private pause: i32 = -1;

  /** How many more messages this call can send without blocking. */
  get room(): i32 {
    return this.left;
  }

  /** Adds a field, as `Output.set` does. */
  @inline
  set<T>(name: string, value: T): Source {
    setField<T>(name, value);
    return this;
  }

  /** Chooses a declared stream in place of "default". */
  stream(name: string): Source {
    draft.stream = streams._index(name);
    return this;
  }

  /** Chooses the receiving task, from 0 to below `Task.directTasks`. */
  direct(task: i32): Source {
    setTask(task);
    return this;
  }

  /** Attaches a string or a Uint8Array of up to 64 KiB that means "go on after this message". */
  cursor<T>(cursor: T): Source {
    draft.prefix.size = 0;
    draft.prefix.textOrBytes<T>(cursor);
    const size = draft.prefix.size;
    if (size > MAX_CURSOR_SIZE) panic(`a cursor of ${size} bytes is past the limit of ${MAX_CURSOR_SIZE}`);
    return this;
  }

  /** Has the message's outcome go to the spout's `verdict`. */
  id(id: u64): Source {
    draft.tracking = Tracking.Chosen;
    draft.id = id;
    return this;
  }

  /** Has the message delivered at most once. */
  untracked(): Source {
    draft.tracking = Tracking.None;
    return this;
  }

  emit(): void {
    let flag = Flag.Tracked;
    if (draft.tracking === Tracking.None) flag = Flag.Untracked;
    if (draft.tracking === Tracking.Chosen) flag = Flag.WithVerdict;
    const start = begin(Op.Message, flag, chosenStream());
    records.put<u32>(draft.task);
    records.put<u32>(u32(draft.prefix.size));
    records.put<u64>(draft.id);
    records.append(draft.prefix);
    writeTuple();
    this.send(start);
  }

  /** Stores unreadable input, a string or a Uint8Array, as a dead letter. `origin` is such as "orders.csv:12". */
  badInput<T>(origin: string, why: string, raw: T): void {
    const reason = shorten(why);
    const start = begin(Op.BadInput, 0, 0);
    records.put<u32>(u32(draft.prefix.size));
    records.put<u32>(String.UTF8.byteLength(origin));
    records.put<u32>(String.UTF8.byteLength(reason));
    records.append(draft.prefix);
    records.text(origin);
    records.text(reason);
    records.textOrBytes<T>(raw);
    clearDraft();
    this.send(start);
  }

  /** Says how much of a finite input has been read, in any one unit. */
  progress(done: u64, total: u64): void {
    const start = begin(Op.Progress, 0, 0);
    records.put<u64>(done);
    records.put<u64>(total);
    end(start);
  }

  /** Asks for a pause after this call. Without it there is none, or 1 ms if the call sent nothing. */
  wait(milliseconds: i32): void {
    this.pause = max(milliseconds, 0);
  }

  /** Says that the input has ended: this call of `next` is the last. */
  end(): void {
    this.ended = true;
  }

  /** Hands what is buffered to the host now, and blocks under back-pressure. */
  flush(): void {
    flush();
  }

  _start(room: u32): void {
    this.left = i32(min(room, u32(i32.MAX_VALUE)));
    this.sent = false;
    this.ended = false;
    this.pause = -1;
  }

  _result(): i32 {
    if (this.ended) return INPUT_ENDED;
    return this.pause >= 0 ? this.pause : i32(!this.sent);
  }

  private send(start: usize): void {
    end(start);
    this.left = max(this.left - 1, 0);
    this.sent = true;
  }
}
