// Gathers records, and hands them to the host.
import { Buffer } from "./buffer";
import { Cause } from "./failure";
import { output } from "./imports/shamal";

export enum Op {
  Emit = 1,
  Ack,
  Fail,
  Extend,
  Message,
  BadInput,
  Progress,
  Metric,
  Description,
}

const HEADER_SIZE: usize = 8;
const FLUSH_SIZE: usize = 64 * 1024;
const MAX_REASON_LENGTH = 4096;

export const records = new Buffer();
/** Where the records start that `discardTentative` would drop. */
let tentative: usize = 0;
/** Whether a basic bolt is in a batch, so that they may yet be dropped. */
let mayDiscard: bool = false;
/** A run of acks that is not written yet. */
let ackFirst: u64 = 0;
let ackCount: u32 = 0;
/** Acks merge from this id on, because a run must lie within the current batch. */
let mergeFrom: u64 = u64.MAX_VALUE;
/** Whether each fail is handed over at once. */
let failsAtOnce: bool = false;

/** For a bolt with state: a late fail would not undo its tuple's writes. */
export function handOverFailsAtOnce(): void {
  failsAtOnce = true;
}

/** Starts a record, and returns what `end` needs. */
export function begin(op: Op, flag: u32, stream: u32): usize {
  const start = records.size;
  records.put<u64>(op | (flag << 8) | (stream << 16));
  return start;
}

export function end(start: usize): void {
  seal(start);
  if (records.size - tentative >= FLUSH_SIZE) flush();
}

function seal(start: usize): void {
  store<u32>(records.start + start, u32(records.size - start - HEADER_SIZE), 4);
}

export function flush(): void {
  writeAcks();
  if (records.size > 0) output(records.start, records.size);
  records.size = 0;
  tentative = 0;
}

/** Keeps the records that follow from the host until they alone fill the buffer. */
export function beginTentative(): void {
  if (records.size >= FLUSH_SIZE) flush();
  tentative = records.size;
  mayDiscard = true;
}

export function endTentative(): void {
  mayDiscard = false;
}

/** Hands over all that cannot be dropped any more, so that earlier tuples do not wait for a slow server. */
export function flushFinal(): void {
  if (!mayDiscard) {
    flush();
    return;
  }
  const kept = records.size - tentative;
  if (tentative > 0) output(records.start, tentative);
  memory.copy(records.start, records.start + tentative, kept);
  records.size = kept;
  tentative = 0;
  writeAcks();
  if (records.size > kept) output(records.start + kept, records.size - kept);
  records.size = kept;
}

export function discardTentative(): void {
  records.size = tentative;
}

export function mergeAcksFrom(id: u64): void {
  mergeFrom = id;
}

export function ack(id: u64): void {
  if (ackCount === 0 || id !== ackFirst + ackCount || ackFirst < mergeFrom) {
    writeAcks();
    if (records.size >= FLUSH_SIZE) flush();
    ackFirst = id;
  }
  ackCount++;
}

export function writeAcks(): void {
  if (ackCount === 0) return;
  const start = begin(Op.Ack, 0, 0);
  records.put<u64>(ackFirst);
  records.put<u32>(ackCount);
  seal(start);
  ackCount = 0;
}

export function writeFail(id: u64, cause: Cause, reason: string): void {
  writeAcks();
  const start = begin(Op.Fail, cause, 0);
  records.put<u64>(id);
  records.text(shorten(reason));
  end(start);
  if (failsAtOnce) flush();
}

export function writeExtend(id: u64): void {
  const start = begin(Op.Extend, 0, 0);
  records.put<u64>(id);
  end(start);
  flush();
}

export function shorten(reason: string): string {
  return reason.length > MAX_REASON_LENGTH ? `${reason.slice(0, MAX_REASON_LENGTH)}...` : reason;
}
