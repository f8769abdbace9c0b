// `shamal run --ui`, on a topology whose bolt cannot keep up.
import assert from "node:assert/strict";
import { writeFile } from "node:fs/promises";
import { after, test } from "node:test";
import { launch, look, rises, visit } from "./browser.js";
import { start } from "./processes.js";

await writeFile(
  "slow.yaml",
  `name: slow
max_pending: 32
spouts:
  numbers: {uses: generate, config: {fields: {note: hello}}}
bolts:
  lookup: {module: check.wasm, config: {wait_ms: 20}, inputs: [{from: numbers}]}
`,
);
const [run, browser] = await Promise.all([start(["run", "slow.yaml", "--ui"], /http:\S+#token=\S+(?=\s)/), launch()]);
after(() => Promise.all([browser.close(), run.stop()]));

test("run --ui opens on its topology, marks the bottleneck and offers no orders", async () => {
  const { page, check } = await visit(browser, run.url);
  await rises(page, "Acked");
  assert.doesNotMatch(page.url(), /token/);
  await page.locator(".node.bottleneck", { hasText: "lookup" }).getByText("Bottleneck: I/O wait", { exact: true }).waitFor();
  await page.getByRole("region", { name: "Advice" }).getByText("Bottleneck: I/O wait").waitFor();
  assert.equal(await page.getByRole("button", { name: /Kill|Rebalance|Apply|Sign out/ }).count(), 0);
  assert.equal(await page.getByRole("link", { name: /Cluster|Modules|Deploy/ }).count(), 0);
  await look(page, "local");

  await page.reload();
  for (const [tab, text] of Object.entries({
    Traces: "hello",
    "Dead letters": "No dead letters",
    Log: "sees hello",
    Details: "Restarts",
  })) {
    await page.getByRole("link", { name: tab, exact: true }).click();
    await page.getByText(text).first().waitFor();
  }
  check();
});
