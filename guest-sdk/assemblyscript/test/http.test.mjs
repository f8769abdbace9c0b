import assert from "node:assert/strict";
import { test } from "node:test";
import { Host, load, pack } from "./host.mjs";

const BEFORE = pack({ before: 1 });

/** Starts a guest on a network where the URL "down" fails, and any other answers with `body`. */
function start(name, body = Buffer.of()) {
  const answer = pack({
    status: Buffer.of(0xcc, 200),
    headers: {},
    body: Buffer.concat([Buffer.of(0xc4, body.length), body]),
  });
  const network = { open: new Map(), sent: 0, most: 0, seenAtWait: [] };
  const host = new Host(load(name), (view, soFar) => ({
    http_send(at, size) {
      const isDown = view(at, size).includes(pack("down"));
      network.open.set(++network.sent, isDown ? pack({ error: "it is down", cause: 2 }) : answer);
      network.most = Math.max(network.most, network.open.size);
      return network.sent;
    },
    http_wait(handle) {
      network.seenAtWait.push({ emits: soFar().emits.length, acks: [...soFar().acks] });
      return network.open.get(handle).length;
    },
    http_take(handle, at, size) {
      network.open.get(handle).copy(view(at, size));
      network.open.delete(handle);
    },
  }));
  return { host, network };
}

test("a bolt that sends nothing imports nothing for HTTP", () => {
  const names = (guest) => WebAssembly.Module.imports(load(guest)).map(({ name }) => name);
  assert.ok(names("http").includes("http_send"));
  assert.doesNotMatch(names("guest").join(), /http/);
});

test("64 requests are in flight, and all are taken", () => {
  const { host, network } = start("http");
  assert.deepEqual(host.execute(Array(200).fill({ op: "text", ahead: "up" })).fails, []);
  assert.deepEqual([network.sent, network.most, network.open.size], [200, 64, 0]);
});

test("a wait hands over earlier tuples, and keeps this one's emits back", () => {
  const { host, network } = start("http");
  const result = host.execute([{ op: "none" }, { op: "fetch", url: "down" }, { op: "fetch", url: "up" }]);
  assert.deepEqual(network.seenAtWait, Array(2).fill({ emits: 1, acks: [[1, 1]] }));
  assert.deepEqual(result.emits, [BEFORE, BEFORE]);
  assert.deepEqual(result.fails, ["it is down"]);
});

test("each way to fail hurts one tuple and leaves no handle", () => {
  const { host, network } = start("http");
  const tuples = [{ op: "none", ahead: 1 }, { ahead: "down" }, { op: "none", ahead: "down" }, { op: "text" }];
  const { fails, acks, emits } = host.execute([...tuples, { op: "cancel" }, { op: "none", ahead: "up" }]);
  const wanted = [/"ahead" has an integer/, /"op" is missing/, /it is down/, /there is no response/, /cancelled/];
  for (const [i, reason] of wanted.entries()) assert.match(fails[i], reason);
  assert.deepEqual([acks, emits, network.open.size], [[[6, 1]], [BEFORE], 0]);
});

test("dropped requests use up neither the handles nor the memory", () => {
  const { host, network } = start("http");
  const batch = Array(1000).fill({ op: "both", ahead: "up" });
  for (let i = 0; i < 10; i++) host.execute(batch);
  const warm = host.memorySize;
  for (let i = 0; i < 20; i++) assert.equal(host.execute(batch).fails.length, 1000);
  assert.deepEqual([network.most, host.memorySize], [256, warm]);
});

test("a failure can be handled outside execute", () => {
  assert.deepEqual(start("http").host.finish().emits, [pack({ reason: "it is down", permanent: 0 })]);
});

test("a body is decoded as the web does", () => {
  const bodies = ["", "6100c3a9e282acf09f9880", "e96162", "61f09f98", "c080", "eda080", "e08080", "f4908080", "ff8061"];
  for (const body of bodies.map((hex) => Buffer.from(hex, "hex"))) {
    const { emits } = start("http", body).host.execute([{ op: "text", ahead: "up" }]);
    assert.deepEqual(emits[1], pack({ text: new TextDecoder().decode(body) }));
  }
});

test("a rich bolt's ack fails a tuple whose request failed unseen", () => {
  const { host, network } = start("rich-http");
  const down = ["ack", "handle", "hold"].map((op) => ({ op, ahead: "down" }));
  assert.deepEqual(host.execute(down), { emits: [], acks: [[2, 1]], fails: ["it is down"] });
  assert.equal(network.open.size, 0);
  assert.deepEqual(host.finish(), { emits: [], acks: [], fails: ["it is down"] });
});
