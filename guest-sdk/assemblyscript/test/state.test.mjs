import assert from "node:assert/strict";
import { test } from "node:test";
import { Host, load, pack } from "./host.mjs";

/** Starts the guest on the cells of one key, and notes each use of them. */
function start() {
  const cells = new Map();
  const uses = [];
  const host = new Host(load("state"), (view, soFar) => ({
    state_get(name, nameSize, at, size) {
      uses.push({ call: "get", position: host.position, fails: soFar().fails.length });
      const value = cells.get(view(name, nameSize).toString()) ?? Buffer.of();
      if (value.length <= size) value.copy(view(at, size));
      return value.length;
    },
    state_put(name, nameSize, at, size, ttl) {
      uses.push({ call: "put", ttl });
      cells.set(view(name, nameSize).toString(), Buffer.from(view(at, size)));
    },
    state_next: () => 0,
  }));
  return { host, cells, uses };
}

test("a bolt without state imports nothing for it", () => {
  const names = (guest) => WebAssembly.Module.imports(load(guest)).map(({ name }) => name);
  assert.ok(names("state").includes("state_get"));
  assert.doesNotMatch(names("guest").join(), /state/);
});

test("a count is two calls, and a fail is handed over before the next tuple's", () => {
  const { host, uses } = start();
  host.execute([{ op: "refuse" }, { op: "count" }]);
  assert.deepEqual(uses, [
    { call: "get", position: 0, fails: 0 },
    { call: "put", ttl: 0n },
    { call: "get", position: 1, fails: 1 },
    { call: "put", ttl: 0n },
  ]);
});

test("a mistyped cell rejects the input, and is not written over", () => {
  const { host, cells } = start();
  const { fails } = host.execute([{ op: "put", value: "text" }, { op: "count" }]);
  assert.deepEqual(fails, ['state field "n" has a string where an integer is needed']);
  assert.deepEqual(cells.get("n"), pack("text"));
});

test("what was read outlives the next use of state", () => {
  const { emits } = start().host.execute([{ op: "put", value: ["a", { b: 1 }] }, { op: "list" }]);
  assert.deepEqual(emits, [pack({ list: ["a", { b: 1 }] })]);
});

test("a time to live of 0 is not for ever", () => {
  const { host, uses } = start();
  host.execute([{ op: "put", value: 1, ttl: 0 }]);
  assert.deepEqual(uses, [{ call: "put", ttl: 1n }]);
});

test("a walk cannot go on after another", () => {
  assert.throws(() => start().host.finish(), /cannot be nested/);
});
