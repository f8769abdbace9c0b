// Opens pages in Chromium, and notes all that a page must never do.
import assert from "node:assert/strict";
import { join } from "node:path";
import { chromium } from "playwright-core";
import { patience, until } from "./processes.js";

/** @import {Browser, Page} from "playwright-core" */

const wide = { width: 1280, height: 860 };
const narrow = { width: 390, height: 800 };

export const launch = () =>
  chromium.launch({
    executablePath: process.env.CHROMIUM,
    args: [
      "--disable-gpu",
      "--disable-quic",
      "--no-first-run",
      "--disable-background-networking",
      "--disable-component-update",
      "--disable-sync",
    ],
  });

/**
 * A page with storage of its own. Its check fails on any script error, console error, breach of the content security
 * policy or request to another origin, and on any refusal by the server that is not listed.
 * @type {(browser: Browser, url: string) => Promise<{page: Page, check: (...refusals: RegExp[]) => void}>}
 */
export async function visit(browser, url) {
  const page = await browser.newPage({ viewport: wide, reducedMotion: "reduce" });
  page.setDefaultTimeout(patience);
  /** @type {string[]} */
  const faults = [];
  page.on("pageerror", (error) => faults.push(`thrown: ${error.stack}`));
  page.on("console", (message) => {
    if (["error", "warning"].includes(message.type())) faults.push(`${message.text()} at ${message.location().url}`);
  });
  page.on("request", (request) => {
    if (new URL(request.url()).origin !== new URL(url).origin) faults.push(`request to ${request.url()}`);
  });
  await page.addInitScript(() =>
    addEventListener("securitypolicyviolation", (event) => console.error(`violates ${event.violatedDirective}`)),
  );
  await page.goto(url);
  /** @type {(fault: string, refusals: RegExp[]) => boolean} */
  const listed = (fault, refusals) => fault.startsWith("Failed to load resource") && refusals.some((refusal) => refusal.test(fault));
  return {
    page,
    check: (...refusals) =>
      assert.deepEqual(
        faults.splice(0).filter((fault) => !listed(fault, refusals)),
        [],
      ),
  };
}

/** @type {(page: Page, token: string) => Promise<void>} */
export async function signIn(page, token) {
  await page.getByLabel("Token").fill(token);
  await page.keyboard.press("Enter");
}

/** @type {(page: Page, label: string) => Promise<number>} */
export async function tile(page, label) {
  const figure = page.locator(".tiles > div", { has: page.getByText(label, { exact: true }) }).locator(".figure");
  return Number((await figure.innerText()).replaceAll(",", ""));
}

/** @type {(page: Page, label: string) => Promise<void>} */
export async function rises(page, label) {
  const first = await tile(page, label);
  await until(`${label} rises from ${first}`, async () => (await tile(page, label)) > first);
}

/**
 * Requires that a page fits a phone and a desktop without scrolling sideways, and keeps pictures if asked to.
 * @type {(page: Page, name: string) => Promise<void>}
 */
export async function look(page, name) {
  await page.locator(".loading").first().waitFor({ state: "detached" });
  assert.equal(await page.getByText("This page could not be drawn").count(), 0);
  for (const [size, viewport] of Object.entries({ narrow, wide })) {
    await page.setViewportSize(viewport);
    await page.waitForFunction(() => document.documentElement.scrollWidth <= innerWidth);
    if (!process.env.SCREENSHOTS) continue;
    for (const colorScheme of /** @type {const} */ (["dark", "light"])) {
      await page.emulateMedia({ colorScheme });
      await page.screenshot({ path: join(process.env.SCREENSHOTS, `${name}-${size}-${colorScheme}.png`), fullPage: true });
    }
  }
}
