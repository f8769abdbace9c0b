import { Request, RichHttpBolt, RichOutput, register, Tuple } from "shamal";

class Guest extends RichHttpBolt {
  private held: Tuple[] = [];

  request(input: Tuple): Request | null {
    return new Request(input.get<string>("ahead"));
  }

  execute(input: Tuple, out: RichOutput): void {
    const op = input.get<string>("op");
    const pending = out.pending();
    if (op === "handle" && pending !== null) pending.failure();
    if (op === "hold") this.held.push(input);
    else out.ack(input);
  }

  finish(out: RichOutput): void {
    for (let i = 0; i < this.held.length; i++) out.ack(this.held[i]);
  }
}

register(new Guest());
