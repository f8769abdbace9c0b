import { Outcome, Source, Spout } from "shamal";
import { refuseIfAsked, registerGuest } from "../shared";

class Numbers extends Spout {
  private n: i64 = 0;
  private count: i64 = 0;
  private bad: i64 = -1;
  private pause: i64 = -1;

  open(): void {
    refuseIfAsked(this.task);
    const config = this.task.config;
    this.count = config.get<i64>("count");
    this.bad = config.getOr<i64>("bad", -1);
    this.pause = config.getOr<i64>("pause", -1);
    const cursor = this.task.resumeCursor<string>();
    if (cursor !== null) this.n = i64.parse(cursor);
  }

  next(out: Source): void {
    while (out.room > 0 && this.n < this.count) {
      const n = this.n++;
      this.send(n, out);
      if (n === this.pause) {
        out.wait(250);
        break;
      }
    }
    out.progress(this.n, this.count);
    if (this.n >= this.count) out.end();
  }

  verdict(id: u64, outcome: Outcome): void {
    console.log(`${outcome === Outcome.Acked ? "acked" : "dead"} ${id}`);
  }

  activate(): void {
    console.log("activated");
  }

  deactivate(): void {
    console.log("deactivated");
  }

  close(): void {
    console.log("closed");
  }

  private send(n: i64, out: Source): void {
    out.cursor((n + 1).toString());
    if (n === this.bad) {
      out.badInput("origin", "reason", "raw");
      return;
    }
    if (n % 4 === 1) out.id((u64(1) << 63) + n);
    if (n % 4 === 2) out.untracked();
    if (n % 4 === 3) out.stream("side").direct(1);
    out.set("value", n).emit();
  }
}

registerGuest(new Numbers());
