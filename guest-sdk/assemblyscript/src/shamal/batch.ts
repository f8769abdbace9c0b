// Runs a bolt over the tuples of an `execute` call.
import { Bolt, RichBolt } from "./component";
import { clearDraft, requireEmitted } from "./draft";
import { cause, reason, recover, setExecuting } from "./failure";
import { Output, RichOutput } from "./output";
import { ack, beginTentative, discardTentative, endTentative, mergeAcksFrom, writeFail } from "./records";
import { Tuple } from "./tuple";

@unmanaged
class Header {
  first: u64 = 0;
  count: u32 = 0;
  input: i32 = 0;
  position: u32 = 0;
  endsAt: u32 = 0;
  dataAt: u32 = 0;
}

export function executeBasic(bolt: Bolt, batch: ArrayBuffer, out: Output): void {
  const header = changetype<Header>(batch);
  const stackPointer = __stack_pointer;
  mergeAcksFrom(header.first);
  for (let i: u32 = 0; i < header.count; i++) {
    beginTentative();
    const tuple = startTuple(batch, i);
    tuple._settled = true; // It is not for the bolt to settle.
    bolt._dispatchTuple(tuple, out);
    if (recover(stackPointer)) {
      discardTentative();
      failTuple(tuple);
    } else {
      requireEmitted();
      ack(tuple._id);
    }
  }
  endBatch();
}

export function executeRich(bolt: RichBolt, batch: ArrayBuffer, out: RichOutput): void {
  const header = changetype<Header>(batch);
  const stackPointer = __stack_pointer;
  mergeAcksFrom(header.first);
  for (let i: u32 = 0; i < header.count; i++) {
    const tuple = startTuple(batch, i);
    bolt._dispatchTuple(tuple, out);
    if (recover(stackPointer)) failTuple(tuple);
    else requireEmitted();
  }
  endBatch();
}

function startTuple(batch: ArrayBuffer, i: u32): Tuple {
  const header = changetype<Header>(batch);
  header.position = i; // Binaryen never drops or delays a store to memory.
  setExecuting(header.first + i);
  return newTuple(batch, i);
}

/** Counts the tuples of a batch from this one on. */
export function tuplesFrom(tuple: Tuple): i32 {
  const header = changetype<Header>(tuple._memory);
  return i32(header.first + header.count - tuple._id);
}

/** Returns the tuple that is `distance` after this one in its batch. */
export function tupleAfter(tuple: Tuple, distance: i32): Tuple {
  return newTuple(tuple._memory, u32(tuple._id - changetype<Header>(tuple._memory).first) + distance);
}

function newTuple(batch: ArrayBuffer, i: u32): Tuple {
  const base = changetype<usize>(batch);
  const header = changetype<Header>(batch);
  const offset = i === 0 ? 0 : load<u32>(base + header.endsAt + 4 * (i - 1));
  return new Tuple(batch, base + header.dataAt + offset, header.first + i, header.input);
}

function failTuple(tuple: Tuple): void {
  clearDraft();
  tuple._settled = true;
  writeFail(tuple._id, cause, reason);
}

function endBatch(): void {
  endTentative();
  setExecuting(0);
  mergeAcksFrom(u64.MAX_VALUE);
}
