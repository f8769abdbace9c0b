import { fetch, HttpBolt, Output, Request, register, send, Tuple } from "shamal";

class Guest extends HttpBolt {
  request(input: Tuple): Request | null {
    return input.has("ahead") ? new Request(input.get<string>("ahead")) : null;
  }

  execute(input: Tuple, out: Output): void {
    const op = input.get<string>("op");
    out.set("before", 1).emit();
    if (op === "text") out.set("text", out.response().text()).emit();
    else if (op === "fetch") fetch(new Request(input.get<string>("url")));
    else if (op === "both") {
      const first = send(new Request("down"));
      const second = send(new Request("up"));
      first.wait();
      second.wait();
    } else if (op === "cancel") {
      const pending = send(new Request("up"));
      pending.cancel();
      pending.cancel();
      pending.wait();
    }
  }

  finish(out: Output): void {
    const failure = send(new Request("down")).failure();
    if (failure !== null) out.set("reason", failure.reason).set("permanent", i32(failure.permanent)).emit();
  }
}

register(new Guest());
