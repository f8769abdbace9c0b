// The emit that is being put together. It is kept apart from the records until `emit`, so that its
// parts can come in any order, with acks and flushes between them.
import { Buffer } from "./buffer";
import { encode, encodeText, mapHead } from "./encode";
import { length, readHead, skip } from "./head";
import { panic } from "./host";
import { records } from "./records";
import { defaultStream } from "./streams";
import { Tuple } from "./tuple";

const ANY_TASK: u32 = 0xffff_ffff;

export enum Tracking {
  Default,
  /** Unanchored, or for a spout untracked. */
  None,
  /** Anchored by hand, or for a spout with an id. */
  Chosen,
}

@unmanaged
class Draft {
  fields: Buffer = new Buffer();
  count: u32 = 0;
  /** A rich bolt's anchors, or a spout's cursor. */
  prefix: Buffer = new Buffer();
  stream: i32 = -1;
  task: u32 = ANY_TASK;
  tracking: Tracking = Tracking.Default;
  id: u64 = 0;
}

export const draft = new Draft();
let rest: Tuple | null = null;

export function setField<T>(name: string, value: T): void {
  encodeText(draft.fields, name);
  encode<T>(draft.fields, value);
  draft.count++;
}

export function setRest(tuple: Tuple): void {
  rest = tuple;
}

export function setTask(task: i32): void {
  if (task < 0) panic(`direct(${task}): tasks are numbered from 0`);
  draft.task = task;
}

export function chosenStream(): i32 {
  return draft.stream >= 0 ? draft.stream : defaultStream();
}

/** Moves the draft's tuple to the records. */
export function writeTuple(): void {
  if (rest !== null) addRest(changetype<Tuple>(rest)._at);
  if (draft.count < 16) records.put<u8>(u8(0x80 | draft.count));
  else mapHead(records, draft.count);
  records.append(draft.fields);
  clearDraft();
}

function addRest(map: usize): void {
  const named = draft.fields.size;
  let at = readHead(map);
  for (let left = length; left > 0; left--) {
    const name = readHead(at);
    const size = length;
    const next = skip(name + size);
    if (!isNamed(name, size, named)) {
      draft.fields.copy(at, next - at);
      draft.count++;
    }
    at = next;
  }
}

function isNamed(name: usize, size: usize, within: usize): bool {
  for (let at = draft.fields.start; at < draft.fields.start + within; at = skip(skip(at))) {
    const text = readHead(at);
    if (length === size && memory.compare(text, name, size) === 0) return true;
  }
  return false;
}

export function clearDraft(): void {
  draft.fields.size = 0;
  draft.count = 0;
  draft.prefix.size = 0;
  draft.stream = -1;
  draft.task = ANY_TASK;
  draft.tracking = Tracking.Default;
  draft.id = 0;
  rest = null;
}

/** Keeps a forgotten emit from being lost in silence, or from joining the next one. */
export function requireEmitted(): void {
  const routed = draft.stream >= 0 || draft.task !== ANY_TASK || draft.tracking !== Tracking.Default;
  if (draft.count > 0 || rest !== null || draft.prefix.size > 0 || routed) {
    panic("an emit was started and not sent: end it with emit()");
  }
}
