// Bolts whose requests are sent ahead of `execute`. They are classes of their own so that other bolts pay nothing.
import { tupleAfter, tuplesFrom } from "./batch";
import { Bolt, RichBolt } from "./component";
import { cause, Failure, fail, reason, recover, setExecuting } from "./failure";
import { Output, RichOutput } from "./output";
import { Pending, send } from "./pending";
import { Request } from "./request";
import { Response } from "./response";
import { Tuple } from "./tuple";

const WINDOW = 64;

/** What `request` gave for one tuple. */
class Asked {
  pending: Pending | null = null;
  failure: Failure | null = null;
}

class Lookahead {
  /** For the tuples after the one being executed, in order. */
  queue: Asked[] = [];
  current: Pending | null = null;

  /** It is lazy, so that a module which does not use it has no code for HTTP. */
  @lazy static readonly only: Lookahead = new Lookahead();
}

/** A basic bolt that makes a request for each tuple, with many in flight. */
export abstract class HttpBolt extends Bolt {
  /**
   * Says what to fetch for a tuple, or null for nothing. It runs for up to 64 tuples ahead of `execute`, which gets the
   * answer from `out.response()`. A bad field, `fail`, `reject` or `unavailable` fails the tuple, which is not executed.
   */
  abstract request(input: Tuple): Request | null;

  _dispatchTuple(input: Tuple, out: Output): void {
    const failure = executeAhead<HttpBolt, Output>(this, input, out);
    if (failure !== null) failure._raise();
    const unclaimed = input._unclaimedFailure();
    if (unclaimed !== null) unclaimed._raise();
  }
}

/** The same for a rich bolt. If a request that `execute` never asked about has no response, `ack` fails its tuple. */
export abstract class RichHttpBolt extends RichBolt {
  /** As `HttpBolt.request`. */
  abstract request(input: Tuple): Request | null;

  _dispatchTuple(input: Tuple, out: RichOutput): void {
    const failure = executeAhead<RichHttpBolt, RichOutput>(this, input, out);
    if (failure !== null) failure._raise();
  }
}

export function currentPending(): Pending | null {
  return Lookahead.only.current;
}

export function currentResponse(): Response {
  const current = currentPending();
  if (current === null)
    fail("there is no response: use out.response() in execute, after an HttpBolt's request gave one");
  return changetype<Pending>(current).wait();
}

function executeAhead<B, O>(bolt: B, input: Tuple, out: O): Failure | null {
  const stackPointer = __stack_pointer;
  const queue = Lookahead.only.queue;
  const wanted = min(WINDOW, tuplesFrom(input));
  while (queue.length < wanted) queue.push(ask<B>(bolt, tupleAfter(input, queue.length)));
  setExecuting(input._id);
  const asked = queue.shift();
  if (asked.failure !== null) return asked.failure;

  const pending = asked.pending;
  input._exchange = pending;
  Lookahead.only.current = pending;
  bolt.execute(input, out);
  const failure = recover(stackPointer) ? new Failure(cause, reason) : null;
  Lookahead.only.current = null;
  // It may be a POST that matters, whatever became of the tuple.
  if (pending !== null) pending._finish();
  return failure;
}

function ask<B>(bolt: B, tuple: Tuple): Asked {
  const stackPointer = __stack_pointer;
  const asked = new Asked();
  tuple._settled = true; // It is not for `request` to settle.
  setExecuting(tuple._id);
  const request = bolt.request(tuple);
  if (recover(stackPointer)) asked.failure = new Failure(cause, reason);
  else if (request !== null) asked.pending = send(request);
  return asked;
}
