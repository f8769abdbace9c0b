import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";
import { run } from "./run.mjs";

test("a rich bolt counts by key, its fail undoes its writes, and slips are named", async () => {
  const { status, log, emits } = await run(
    readFileSync(new URL("state.js", import.meta.url)),
    {},
    [
      { key: "a" },
      { key: "a", refuse: true },
      { key: "a" },
      { key: "b", misuse: true },
    ],
    { grouping: "fields", fields: ["key"] },
  );
  assert.equal(status, 3, log);
  assert.deepEqual(
    emits.filter(({ key }) => key).sort((a, b) => b.n - a.n),
    [
      { key: "a", n: 2, wrapped: [2] },
      { key: "b", n: 1, wrapped: [1] },
    ],
  );
  assert.deepEqual(emits.find(({ errors }) => errors).errors, [
    'cell "wrapped" at 0 is 1, not a string',
    'cannot put undefined in cell "n": put null, or delete it',
    "a time to live is milliseconds, as in { ttl: 60_000 }",
    "a cell's name must be a string",
  ]);
  const { late, nested } = emits.find(({ nested }) => nested);
  assert.match(late, /no current key/);
  assert.match(nested, /cannot be nested/);
});
