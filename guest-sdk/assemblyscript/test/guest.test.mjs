import assert from "node:assert/strict";
import { test } from "node:test";
import { Host, NOW, pack } from "./host.mjs";

const hex = (text) => Buffer.from(text, "hex");
const run = (tuple) => new Host().execute([tuple]);

test("a bad field ends execute before it can trap or change state", () => {
  const host = new Host();
  const good = { op: "divide", n: 4 };
  assert.deepEqual(host.execute([good, good, { op: "divide" }, { op: "nested", n: "x" }, good]), {
    emits: Array(3).fill(pack({ value: 25 })),
    acks: [
      [1, 2],
      [5, 1],
    ],
    fails: ['field "n" is missing (found: op)', 'field "n" has a string where a number is needed'],
  });
  assert.deepEqual(host.finish().emits, [pack({ value: 3 })]);
});

test("rejections use up neither the stack nor the heap", () => {
  const host = new Host();
  const batch = Array(1000).fill({ op: "nested" });
  for (let i = 0; i < 10; i++) host.execute(batch);
  const warm = host.memorySize;
  for (let i = 0; i < 50; i++) assert.equal(host.execute(batch).fails.length, 1000);
  assert.equal(host.memorySize, warm);
});

test("a failed tuple's emit is dropped wherever the buffer fills", () => {
  const pairs = Array.from({ length: 500 }, () => [{ op: "late", n: 1 }, { op: "late" }]);
  assert.equal(new Host().execute(pairs.flat()).emits.length, 2 * 500);
});

test("an integer is read exactly, or rejected", () => {
  for (const [op, given, wanted] of [
    ["u8", "ccff", "ccff"],
    ["u8", "ca40a00000", "05"],
    ["i64", "d38000000000000000", "d38000000000000000"],
    ["i64", "d1ff7f", "d1ff7f"],
    ["u64", "cfffffffffffffffff", "cfffffffffffffffff"],
  ]) {
    assert.deepEqual(run({ op, n: hex(given) }).emits, [pack({ value: hex(wanted) })]);
  }
  for (const [op, given] of [
    ["u8", "cd0100"],
    ["u8", "ff"],
    ["u64", "ff"],
    ["i64", "cf8000000000000000"],
    ["i64", "ca5f000000"],
    ["i64", "ca3fc00000"],
    ["i64", "ca7fc00000"],
  ]) {
    assert.deepEqual(run({ op, n: hex(given) }).fails, [`field "n" has a number that does not fit ${op}`]);
  }
});

test("text passes unchanged, and is rejected if it is not UTF-8", () => {
  for (const value of ["", "a\0b", "naïve 😀", "abcd", "abcdefg", "abcdĀ", null]) {
    assert.deepEqual(run({ op: "text", é: value }).emits, [pack({ value })]);
  }
  for (const bad of ["a3e96162", "a1c3", "a2c080", "a3eda080"]) {
    assert.match(run({ op: "text", é: hex(bad) }).fails[0], /"é" is not UTF-8/);
  }
});

test("rest leaves out the fields that set names", () => {
  assert.deepEqual(run({ a: [1, 2], op: "rest", b: 3 }).emits, [pack({ op: "new", a: [1, 2], b: 3 })]);
});

test("a kept tuple outlives later batches and collections", () => {
  const host = new Host();
  host.execute([{ op: "keep", name: "first" }]);
  for (let i = 0; i < 20; i++) host.execute(Array(100).fill({ op: "late", n: 1 }));
  assert.deepEqual(host.execute([{ op: "recall" }]).emits, [pack({ value: "first" })]);
});

test("a forgotten emit stops the instance", () => {
  assert.throws(() => run({ op: "forget" }), /end it with emit\(\)/);
});

test("an abort names its file and line", () => {
  assert.throws(() => run({ op: "recall" }), /^Error: Index out of range \(~lib\/array\.ts:\d+:\d+\)$/);
});

test("endless recursion is reported as such", () => {
  assert.throws(() => run({ op: "recurse" }), /^Error: stack overflow/);
});

test("the console, the clock and random numbers reach the host", () => {
  const host = new Host();
  assert.deepEqual(host.logs, ["top level"]);
  const [emit] = host.execute([{ op: "host" }]).emits;
  const [now, random] = [emit.readDoubleBE(9), emit.readDoubleBE(18)];
  assert.equal(now, NOW);
  assert.ok(random > 0 && random < 1);
});
