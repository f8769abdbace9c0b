import { fetch, HttpBolt, Output, Request, Response, reject, send, Tuple } from "shamal";
import { refuseIfAsked, registerGuest } from "../shared";

class Http extends HttpBolt {
  open(): void {
    refuseIfAsked(this.task);
  }

  request(input: Tuple): Request | null {
    const op = input.get<string>("op");
    if (op === "refuse") reject("refused");
    return op === "ahead" || op === "ignore" ? requestOf(input) : null;
  }

  execute(input: Tuple, out: Output): void {
    const op = input.get<string>("op");
    if (op === "ahead") report(out.response(), out);
    else if (op === "fetch") report(fetch(requestOf(input)), out);
    else if (op === "pair") {
      const first = send(requestOf(input));
      const second = send(requestOf(input));
      first.failure(); // Unlike `wait`, this always returns.
      second.cancel();
      report(first.wait(), out);
    }
  }

  close(): void {
    console.log("closed");
  }
}

function requestOf(input: Tuple): Request {
  const method = input.get<string>("method");
  return new Request(input.get<string>("url") + encodeURIComponent(input.get<string>("text")), method)
    .header("X-Note", input.get<string>("note"))
    .body(input.get<Uint8Array>("body"))
    .timeout(input.get<u32>("timeout_ms"));
}

function report(response: Response, out: Output): void {
  response.check();
  const reply = response.header("X-Reply");
  out
    .set("status", response.status)
    .set("reply", reply === null ? "" : reply)
    .set("body", response.bytes())
    .emit();
}

registerGuest(new Http());
