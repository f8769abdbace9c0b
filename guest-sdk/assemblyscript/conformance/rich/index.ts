import { RichBolt, RichOutput, reject, Tuple } from "shamal";
import { refuseIfAsked, registerGuest } from "../shared";

class Rich extends RichBolt {
  private kept: Tuple[] = [];

  open(): void {
    refuseIfAsked(this.task);
  }

  execute(input: Tuple, out: RichOutput): void {
    const op = input.get<string>("op");
    if (op === "hold") {
      this.kept.push(input);
    } else if (op === "join") {
      this.kept.push(input);
      this.drain(out);
    } else if (op === "extend") {
      this.tick(out);
      out.ack(input);
    } else if (op === "error" || op === "reject" || op === "unavailable") {
      this.kept.push(input);
      this.failKept(op, out);
    } else if (op === "unanchored") {
      out.unanchored().set("value", 1).emit();
      out.ack(input);
    } else if (op === "direct") {
      out.anchor(input).stream("side").direct(1).set("value", 1).emit();
      out.ack(input);
    } else {
      reject(`unknown op "${op}"`);
    }
  }

  tick(out: RichOutput): void {
    for (let i = 0; i < this.kept.length; i++) out.extend(this.kept[i]);
  }

  drain(out: RichOutput): void {
    if (this.kept.length === 0) return;
    const names = this.kept.map<string>((tuple) => tuple.get<string>("name"));
    out.anchorAll(this.kept).set("names", names).emit();
    for (let i = 0; i < this.kept.length; i++) out.ack(this.kept[i]);
    this.kept = [];
  }

  finish(out: RichOutput): void {
    out.unanchored().set("event", "finish").emit();
  }

  close(): void {
    console.log("closed");
  }

  private failKept(cause: string, out: RichOutput): void {
    for (let i = 0; i < this.kept.length; i++) {
      const tuple = this.kept[i];
      const name = tuple.get<string>("name");
      if (cause === "error") out.fail(tuple, name);
      else if (cause === "reject") out.reject(tuple, name);
      else out.unavailable(tuple, name);
    }
    this.kept = [];
  }
}

registerGuest(new Rich());
