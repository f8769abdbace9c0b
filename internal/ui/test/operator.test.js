// An operator with two tenants, and a topology that is slow and has given up on two messages.
import assert from "node:assert/strict";
import { writeFile } from "node:fs/promises";
import { after, test } from "node:test";
import { launch, look, signIn, visit } from "./browser.js";
import { startServer } from "./processes.js";

// One bolt has a name that every JavaScript object inherits.
await writeFile(
  "lookups.yaml",
  `name: lookups
max_pending: 32
max_attempts: 1
spouts:
  numbers: {uses: generate, config: {fields: {note: hello}}}
bolts:
  constructor: {module: check.wasm, config: {wait_ms: 20, fail_on: 3}, inputs: [{from: numbers}]}
  audit: {module: check.wasm, config: {fail_on: 5}, inputs: [{from: constructor}]}
`,
);
const [server, browser] = await Promise.all([startServer(), launch()]);
after(() => Promise.all([browser.close(), server.stop()]));
const [otherToken] = await Promise.all([server.shamal("tenant", "create", "other"), server.shamal("deploy", "lookups.yaml")]);
const { page, check } = await visit(browser, server.url);
await signIn(page, server.token);
await page.getByRole("link", { name: "lookups" }).waitFor();

const open = (/** @type {string} */ path) => page.goto(`${server.url}/#${path}`);
const button = (/** @type {string} */ name) => page.getByRole("button", { name, exact: true });
const dialog = page.getByRole("dialog");

/**
 * Presses a button, and changes to the other tenant before its request is answered. Returns the later requests that are not reads.
 * @type {(name: string, url: string) => Promise<string[]>}
 */
async function pressAndSwitch(name, url) {
  /** @type {Promise<import("playwright-core").Route>} */
  const held = new Promise((resolve) => void page.route(url, resolve));
  await button(name).click();
  const request = await held;
  await page.route(url, (later) => later.continue());
  /** @type {string[]} */
  const sent = [];
  page.on("request", (later) => later.method() !== "GET" && sent.push(later.url()));
  await open("/other/topologies");
  await page.getByText("No topologies yet").waitFor();
  await Promise.all([page.waitForEvent("requestfinished", (finished) => finished === request.request()), request.continue()]);
  await page.waitForResponse("**/api/v1/topologies");
  await page.unrouteAll();
  return sent;
}

test("a token in a link neither signs in nor replaces the user's", async () => {
  await open(`token=${otherToken}`);
  await page.getByText("was ignored").waitFor();
  await page.getByRole("link", { name: "lookups" }).waitFor();
  assert.equal(await page.evaluate(() => sessionStorage.getItem("shamal.token")), server.token);
  assert.doesNotMatch(page.url(), /token/);
  await page.getByLabel("Dismiss").click();
  check();

  const stranger = await visit(browser, `${server.url}/#token=${otherToken}`);
  await stranger.page.getByRole("alert").getByText("was ignored").waitFor();
  assert.equal(await stranger.page.evaluate(() => sessionStorage.length), 0);
  stranger.check();
  await stranger.page.close();
});

test("a deploy or a purge does not follow the operator to another tenant", async () => {
  await open("/default/deploy");
  await page.getByLabel("Topology file").waitFor();
  assert.deepEqual(await pressAndSwitch("Deploy", "**/api/v1/topologies"), []);
  await page.getByText("hello was not deployed").waitFor();
  await page.getByLabel("Dismiss").click();

  await open("/default/topologies/lookups/dead-letters");
  assert.deepEqual(await pressAndSwitch("Purge all", "**/dead-letters/purge"), []);
  assert.equal(await dialog.count(), 0);
  check();
});

test("purges a component's dead letters, after a question that Enter declines, though the browser's clock is a day behind", async () => {
  await page.clock.setSystemTime(Date.now() - 24 * 3600 * 1000);
  await open("/default/topologies/lookups/dead-letters");
  const rows = page.locator("tbody tr");
  await rows.nth(1).waitFor();
  await page.getByLabel("Component").selectOption("audit");
  await rows.nth(1).waitFor({ state: "detached" });
  await button("Purge all").click();
  await dialog.waitFor();
  await page.keyboard.press("Enter");
  await dialog.waitFor({ state: "detached" });

  await button("Purge all").click();
  await dialog.getByText("Purge 1 dead letter of lookups?").waitFor();
  await button("Purge").click();
  await page.getByText("Purged 1 dead letter").waitFor();
  await page.getByText("No dead letters").waitFor();
  await page.getByLabel("Component").selectOption("");
  await rows.getByText("constructor").waitFor();
  assert.equal(await rows.count(), 1);
  check();
});

test("applies the advice", async () => {
  await open("/default/topologies/lookups");
  await page.locator(".node.bottleneck", { hasText: "constructor" }).waitFor();
  await button("Apply…").click();
  const advised = Number(await dialog.getByLabel("constructor").inputValue());
  assert.ok(advised > 1, `it advises ${advised} executors`);
  await look(page, "advice");
  await dialog.getByRole("button", { name: "Rebalance" }).click();
  await page.getByText("Rebalanced lookups").waitFor();
  const { bolts } = JSON.parse(await server.shamal("status", "lookups", "--json"));
  assert.deepEqual([bolts.constructor.executors, bolts.audit.executors], [advised, 1]);
  check();
});
