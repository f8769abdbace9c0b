import assert from "node:assert/strict";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { createServer } from "node:http";
import { text } from "node:stream/consumers";
import { after, test } from "node:test";
import { run } from "./run.mjs";

const waiting = [];
const server = createServer(async (request, response) => {
  const [, route, n] = request.url.split("/");
  if (route === "status") {
    response.writeHead(Number(n)).end();
  } else if (route === "barrier" && waiting.push(response) === Number(n)) {
    for (const each of waiting.splice(0)) {
      each.end();
    }
  } else if (route === "echo") {
    const { method, headers } = request;
    const [note, type] = [headers["x-note"], headers["content-type"]];
    const body = await text(request);
    response.setHeader("content-type", "application/json");
    response.end(JSON.stringify({ method, note, type, body }));
  }
}).listen(0, "127.0.0.1");
await once(server, "listening");
after(() => server.close().closeAllConnections());

const config = { base: `http://127.0.0.1:${server.address().port}` };
const script = (name) => readFileSync(new URL(name, import.meta.url));

test("fetch has the web's shape, overlaps, and fails only its tuple", async () => {
  const wanted = {
    overlap: Array(8).fill(200),
    many: true,
    shape: {
      ok: true,
      found: ["application/json", null],
      method: "POST",
      note: "a, b",
      type: "text/plain;charset=UTF-8",
      body: "naïve",
    },
    causes: [0, 0, 1, 1, 2],
    dropped: true,
    opened: 201,
  };
  const ops = ["unawaited", ...Object.keys(wanted)].toSpliced(
    3,
    0,
    "discarded",
  );
  const tuples = ops.map((op) => ({ op }));
  const { status, log, emits, counts } = await run(
    script("fetch.js"),
    config,
    tuples,
  );
  assert.equal(status, 3, log);
  assert.deepEqual(
    emits,
    Object.entries(wanted).map(([op, value]) => ({ op, value })),
  );
  assert.deepEqual([counts.acked, counts.failed, counts.restarts], [6, 2, 0]);
});

test("a rich bolt's ack fails a tuple whose request failed unseen", async () => {
  const tuples = ["ask", "ack", "hold"].flatMap((op) => [
    { op, path: "/status/202" },
    { op, path: "nonsense" },
  ]);
  const { status, log, emits, counts } = await run(script("rich.js"), config, [
    ...tuples,
    {},
  ]);
  assert.equal(status, 3, log);
  assert.deepEqual(emits, [{ value: 202 }, { value: "Reject" }]);
  assert.deepEqual([counts.acked, counts.failed, counts.restarts], [4, 3, 0]);
});

test("a fetch at the top level is told where it belongs", async () => {
  const early = `await fetch("${config.base}");\n${script("rich.js")}`;
  const { status, log } = await run(early, config, []);
  assert.equal(status, 2);
  assert.match(log, /move it to `open`/);
});
