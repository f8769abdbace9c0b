import { bolt, Reject, send, Unavailable } from "shamal";

let base, opened;

const ops = {
  async overlap() {
    const calls = Array.from({ length: 8 }, () => fetch(`${base}/barrier/8`));
    return (await Promise.all(calls)).map((response) => response.status);
  },
  async many() {
    const calls = Array.from({ length: 300 }, (_, i) =>
      fetch(`${base}/echo`, { method: "PUT", body: String(i) }).then((r) =>
        r.json(),
      ),
    );
    return (await Promise.all(calls)).every(({ body }, i) => body === `${i}`);
  },
  async shape() {
    const response = await fetch(`${base}/echo`, {
      method: "post",
      headers: new Headers([
        ["X-Note", "a"],
        ["x-note", "b"],
      ]),
      body: "naïve",
    });
    const { ok, headers } = response;
    const found = [headers.get("Content-Type"), headers.get("absent")];
    return { ok, found, ...(await response.json()) };
  },
  async causes() {
    const results = await Promise.allSettled([
      fetch(`${base}/hang`, { timeout: 20 }),
      fetch(`${base}/status/503`).then((response) => response.check()),
      fetch(`${base}/status/404`).then((response) => response.check()),
      fetch("nonsense"),
      fetch(`${base}/echo`, { body: { not: "text" } }),
    ]);
    const causes = [Unavailable, Reject, TypeError];
    return results.map((r) => causes.findIndex((c) => r.reason instanceof c));
  },
  dropped() {
    for (let i = 0; i < 300; i++) {
      send(`${base}/status/200`);
    }
    return true;
  },
  opened: () => opened,
  unawaited() {
    fetch("nonsense");
  },
  discarded(out) {
    out.emit({ op: "discarded" });
    return fetch(`${base}/status/404`).then((response) => response.check());
  },
};

export default bolt({
  async open({ config }) {
    base = config.base;
    opened = (await fetch(`${base}/status/201`)).status;
  },
  async execute({ op }, out) {
    out.emit({ op, value: await ops[op](out) });
  },
});
