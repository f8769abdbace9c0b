// The module's one entry point.
import { executeBasic, executeRich } from "./batch";
import { Bolt, Outcome, RichBolt, registeredComponent, Spout } from "./component";
import { requireEmitted } from "./draft";
import { input } from "./imports/shamal";
import { writeMetrics } from "./metrics";
import { Output, RichOutput } from "./output";
import { flush } from "./records";
import { Source } from "./source";
import { streams } from "./streams";
import { openTask } from "./task";

enum Call {
  Describe = 1,
  Open,
  Execute,
  Tick,
  Drain,
  Finish,
  Next,
  Verdicts,
  Activate,
  Deactivate,
  Close,
}

const VERDICT_SIZE = 9;

const output = new Output();
const richOutput = new RichOutput();
const source = new Source();

export function shamal_call_v1(call: i32, size: i32): i32 {
  const component = registeredComponent();
  let result = 0;
  if (call === Call.Describe) {
    streams._seal();
    streams._describe(component instanceof Spout ? "spout" : "bolt");
  } else if (call === Call.Open) {
    streams._seal();
    openTask(payload(size));
    component.open();
  } else if (call === Call.Close) component.close();
  else if (component instanceof Bolt) callBolt(changetype<Bolt>(component), call, size);
  else if (component instanceof RichBolt) callRichBolt(changetype<RichBolt>(component), call, size);
  else if (component instanceof Spout) result = callSpout(changetype<Spout>(component), call, size);
  requireEmitted();
  writeMetrics();
  flush();
  return result;
}

/** Each payload has memory of its own, so that a kept tuple is never overwritten. */
function payload(size: i32): ArrayBuffer {
  const bytes = new ArrayBuffer(size);
  input(changetype<usize>(bytes), size);
  return bytes;
}

function callBolt(bolt: Bolt, call: i32, size: i32): void {
  if (call === Call.Execute) executeBasic(bolt, payload(size), output);
  else if (call === Call.Tick) bolt.tick(output);
  else if (call === Call.Drain) bolt.drain(output);
  else if (call === Call.Finish) bolt.finish(output);
}

function callRichBolt(bolt: RichBolt, call: i32, size: i32): void {
  if (call === Call.Execute) executeRich(bolt, payload(size), richOutput);
  else if (call === Call.Tick) bolt.tick(richOutput);
  else if (call === Call.Drain) bolt.drain(richOutput);
  else if (call === Call.Finish) bolt.finish(richOutput);
}

function callSpout(spout: Spout, call: i32, size: i32): i32 {
  if (call === Call.Next) {
    source._start(load<u32>(changetype<usize>(payload(size))));
    spout.next(source);
    return source._result();
  }
  if (call === Call.Verdicts) giveVerdicts(spout, payload(size));
  else if (call === Call.Activate) spout.activate();
  else if (call === Call.Deactivate) spout.deactivate();
  return 0;
}

function giveVerdicts(spout: Spout, verdicts: ArrayBuffer): void {
  for (let offset = 0; offset < verdicts.byteLength; offset += VERDICT_SIZE) {
    const at = changetype<usize>(verdicts) + offset;
    spout.verdict(load<u64>(at), load<u8>(at, 8) === 0 ? Outcome.Acked : Outcome.DeadLettered);
  }
}
