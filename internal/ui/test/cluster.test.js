// A tenant's day with one topology, in order, against a real server.
import assert from "node:assert/strict";
import { readFile } from "node:fs/promises";
import { after, test } from "node:test";
import { launch, look, rises, signIn, tile, visit } from "./browser.js";
import { startServer, until } from "./processes.js";

const markup = `<img src=x onerror=alert(1)><b id=planted>bold</b>`;
const beyondDoubles = "9007199254740993";
const source = `name: orders
max_attempts: 2
trace_rate: 100
spouts:
  intake:
    uses: generate
    config: {rate: 20, fields: {note: "${markup}", account: ${beyondDoubles}, coupon: null}}
bolts:
  parse:
    module: check
    inputs: [{from: intake}]
  price:
    module: check
    config: {fail_on: 3}
    inputs: [{from: parse}]
  ledger:
    uses: stdout
    inputs: [{from: price}]
`;

const [server, browser] = await Promise.all([startServer(), launch()]);
after(() => Promise.all([browser.close(), server.stop()]));
const token = await server.shamal("tenant", "create", "acme", "--topologies", "4", "--workers", "3", "--cpu", "2");
const { page, check } = await visit(browser, server.url);

const click = (/** @type {"link" | "button"} */ role, /** @type {string} */ name) =>
  page.getByRole(role, { name, exact: true }).first().click();
const confirm = (/** @type {string} */ name) => page.getByRole("dialog").getByRole("button", { name, exact: true }).click();
const sees = (/** @type {string | RegExp} */ text, within = "body") => page.locator(within).getByText(text).first().waitFor();
const status = async () => JSON.parse(await server.shamal("status", "orders", "--tenant", "acme", "--json"));

/** @param {string} within */
async function showsMarkupAsText(within) {
  await sees(markup, within);
  assert.equal(await page.locator("#planted, main img").count(), 0);
}

/** @type {(name: string, content: Buffer) => Promise<void>} */
async function drop(name, content) {
  const dataTransfer = await page.evaluateHandle(
    async ([name, base64]) => {
      const transfer = new DataTransfer();
      transfer.items.add(new File([Uint8Array.from(atob(base64), (byte) => byte.charCodeAt(0))], name));
      return transfer;
    },
    [name, content.toString("base64")],
  );
  await page.dispatchEvent(".dropzone", "drop", { dataTransfer });
}

// Each step needs those before it, so the first failure ends the day.
let failed = false;

/** @type {(name: string, act: () => Promise<void>) => Promise<void>} */
const step = (name, act) =>
  test(name, async () => {
    assert.ok(!failed, "an earlier step failed");
    failed = true;
    await act();
    check();
    failed = false;
  });

step("signs in, after a wrong token", async () => {
  await signIn(page, "shamal_wrong");
  await sees("does not know the token", "[role=alert]");
  await look(page, "sign-in");
  await signIn(page, token);
  await sees("No topologies yet");
  assert.equal(await page.getByRole("link", { name: "Cluster" }).count(), 0);
  await look(page, "topologies-empty");
  check(/401.*whoami/);
});

step("uploads a dropped module, and says why another is none", async () => {
  await page.keyboard.type("gm");
  await sees("No modules yet");
  await page.getByLabel("Choose files").setInputFiles({ name: "notes.wasm", mimeType: "text/plain", buffer: Buffer.from("not a module") });
  await confirm("Upload");
  await sees("notes.wasm: ", "dialog [role=alert]");
  await look(page, "upload");
  await page.keyboard.press("Escape");
  await drop("check.wasm", await readFile("check.wasm"));
  await confirm("Upload");
  await page.getByRole("cell", { name: "check", exact: true }).waitFor();
  await look(page, "modules");
  check(/422.*modules\/notes/);
});

step("shows a validation error on its line, and then deploys", async () => {
  await click("link", "Deploy");
  const editor = page.getByLabel("Topology file");
  await editor.fill(source.replace("from: parse", "from: prase"));
  await click("button", "Deploy");
  await sees('did you mean "parse"?', '.mark[data-line="15"]');
  await click("button", "Line 15");
  const selected = await editor.evaluate((/** @type {HTMLTextAreaElement} */ area) =>
    area.value.slice(area.selectionStart, area.selectionEnd),
  );
  assert.equal(selected.trim(), "inputs: [{from: prase}]");
  await look(page, "deploy");
  await editor.fill(source);
  await click("button", "Deploy");
  await sees("running", "h1");
  check(/422.*topologies\/orders/);
});

step("shows the counts rise, the graph's rates and the charts", async () => {
  await rises(page, "Acked");
  assert.deepEqual(await page.locator(".node .name").allTextContents(), ["intake", "parse", "price", "ledger"]);
  await until("every edge has a rate", async () => (await page.locator(".edge.flowing").count()) === 3);
  await until("a message is given up", async () => (await tile(page, "Dead-lettered")) === 1);
  assert.equal(await tile(page, "Failed"), 2);
  await look(page, "overview");
});

step("draws a failed tree, at a link that can be shared", async () => {
  await click("link", "See why");
  await showsMarkupAsText("table");
  await look(page, "traces");
  await page.locator("tbody a").click();
  const flight = page.locator(".card", { hasText: "Flight 2" });
  const outcome = (/** @type {string} */ component) => flight.locator(".step summary", { hasText: component }).locator(".badge");
  await outcome("price").getByText("error").waitFor();
  await outcome("parse").getByText("acked").waitFor();
  assert.equal(await outcome("ledger").count(), 0);
  await sees("Replay from intake");
  await showsMarkupAsText(".tree details[open]");
  await look(page, "trace");

  const operator = await visit(browser, page.url());
  await signIn(operator.page, server.token);
  await operator.page.getByText("Flight 2").waitFor();
  operator.check();
  await operator.page.close();
});

step("streams a component's log, and shows markup in it as text", async () => {
  await click("link", "Overview");
  await page.getByRole("link", { name: /^bolt price/ }).focus();
  await page.keyboard.press("Enter");
  await sees(`refuses ${markup}`, "table");
  await showsMarkupAsText(".log");
  const lines = page.locator(".log .line");
  const before = await lines.count();
  await until("more lines come", async () => (await lines.count()) > before);
  assert.equal(await lines.filter({ hasNotText: "price[0]" }).count(), 0);
  await page.locator(".chart canvas").first().waitFor();
  await look(page, "component");
  await page.keyboard.press("4");
  await sees(`"account":${beyondDoubles}`, ".log");
  await look(page, "log");
  await page.keyboard.press("/");
  await page.keyboard.type("no such line");
  await sees("No line matches");
  assert.match(page.url(), /filter=no\+such\+line/);
});

step("inspects a dead letter, and replays it once an upgrade has mended the bolt", async () => {
  await click("link", "Dead letters");
  await showsMarkupAsText("table");
  await look(page, "dead-letters");
  await page.locator("tbody a").click();
  await sees(`"account": ${beyondDoubles}`, "pre");
  await sees(`"coupon": null`, "pre");
  await look(page, "dead-letter");

  await click("link", "Upgrade");
  const editor = page.getByLabel("Topology file");
  assert.equal(await editor.inputValue(), source);
  await editor.fill(source.replace("{fail_on: 3}", "{}"));
  await click("button", "Upgrade");
  await sees("Version 2");

  await click("link", "Dead letters");
  await page.getByLabel("Select the page").check();
  await click("button", "Replay 1");
  await confirm("Replay");
  await sees(/^Replayed 1 dead letter$/);
  await sees("No dead letters");
});

step("deactivates, activates, rebalances and rolls back", async () => {
  await click("link", "Details");
  await click("button", "Deactivate");
  await sees("Deactivated orders");
  assert.equal((await status()).state, "inactive");
  await click("button", "Activate");
  await sees(/^Activated orders/);
  assert.equal((await status()).state, "running");

  await click("button", "Rebalance");
  await page.getByLabel("Workers").fill("4");
  await confirm("Rebalance");
  await sees("quota is 3", "dialog [role=alert]");
  await look(page, "rebalance");
  await page.getByLabel("Workers").fill("1");
  await page.getByLabel("price").fill("2");
  await confirm("Rebalance");
  await sees("Rebalanced orders");
  assert.equal((await status()).bolts.price.executors, 2);

  await click("button", "Roll back");
  await confirm("Roll back");
  await sees("Rolled back orders");
  assert.equal((await status()).version, 1);
  await look(page, "details");
  check(/409.*rebalance/);
});

step("shows the operator the machines, the workers and use against quota", async () => {
  const operator = await visit(browser, `${server.url}/#/default/cluster`);
  await signIn(operator.page, server.token);
  await operator.page.getByRole("cell", { name: "ready" }).waitFor();
  await operator.page.getByRole("row", { name: /orders acme running/ }).waitFor();
  await look(operator.page, "cluster");
  await operator.page.getByRole("link", { name: "Tenants" }).click();
  const acme = operator.page.locator(".card", { hasText: "acme" });
  await acme.getByText("1 of 4").waitFor();
  await acme.getByText("1 of 3").waitFor();
  await look(operator.page, "tenants");
  await acme.getByRole("link", { name: "Topologies" }).click();
  await operator.page.getByRole("link", { name: "orders" }).waitFor();
  await look(operator.page, "topologies");

  const background = () => operator.page.evaluate(() => getComputedStyle(document.body).backgroundColor);
  const light = await background();
  await operator.page.getByLabel("Switch theme").click();
  await operator.page.reload();
  await operator.page.getByRole("link", { name: "orders" }).waitFor();
  assert.notEqual(await background(), light);
  await operator.page.getByRole("button", { name: "Sign out" }).click();
  await operator.page.waitForURL(`${server.url}/`);
  await operator.page.getByLabel("Token").waitFor();
  operator.check();
  await operator.page.close();
});

step("offers a viewer no orders, and signs it out when its token is revoked", async () => {
  const viewer = await visit(browser, `${server.url}/#/acme/topologies/orders`);
  await signIn(viewer.page, await server.shamal("token", "create", "--tenant", "acme", "--role", "viewer"));
  await viewer.page.locator(".node").first().waitFor();
  assert.equal(await viewer.page.getByRole("button", { name: /Kill|Rebalance/ }).count(), 0);
  /** @type {Api.Token[]} */
  const tokens = JSON.parse(await server.shamal("token", "list", "--tenant", "acme", "--json"));
  await server.shamal("token", "revoke", tokens.find(({ role }) => role === "viewer")?.id ?? "", "--tenant", "acme");
  await viewer.page.getByRole("alert").getByText("revoked").waitFor();
  assert.equal(await viewer.page.evaluate(() => sessionStorage.length), 0);
  viewer.check(/401/);
  await viewer.page.close();
});

step("kills, and then says that the topology is gone", async () => {
  await click("button", "Kill");
  await confirm("Kill");
  await sees("Killed orders");
  await sees("No topologies yet");
  assert.doesNotMatch(await server.shamal("list", "--tenant", "acme", "--json"), /orders/);
  await page.goBack();
  await sees("It does not run");
  await look(page, "gone");
  check(/404.*topologies\/orders/);
});

step("says when a link is to another tenant, or to no page", async () => {
  await page.goto(`${server.url}/#/default/modules`);
  await sees("This link is to another tenant");
  await page.goto(`${server.url}/#/acme/%E0%A4%A`);
  await sees("There is no such page");
  check(/404.*topologies\/orders/);
});

step("keeps what it has when the server stops, and says that it is stale", async () => {
  await click("link", "Modules");
  await page.getByRole("cell", { name: "check", exact: true }).waitFor();
  await click("link", "Topologies");
  await sees("No topologies yet");
  await server.stop();
  await sees("Not up to date");
  await sees("No topologies yet");
  check(/404.*topologies\/orders/, /net::ERR_CONNECTION|503/);
});
