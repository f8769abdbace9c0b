// Starts the shamal binary that test.sh has built in the working directory.
import { execFile, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtemp, readFile } from "node:fs/promises";
import { join, resolve } from "node:path";
import { setTimeout } from "node:timers/promises";
import { promisify } from "node:util";

const binary = resolve("shamal");

/** Generous, since it only bounds a test that is failing. */
export const patience = 90_000;

/**
 * Returns the first value of probe that is not false or missing.
 * @template T
 * @param {string} what
 * @param {() => Promise<T | false | undefined> | T | false | undefined} probe
 */
export async function until(what, probe) {
  for (const deadline = Date.now() + patience; Date.now() < deadline; await setTimeout(50)) {
    const value = await probe();
    if (value) return value;
  }
  throw new Error(`gave up waiting until ${what}`);
}

/** @type {(args: string[], announcement: RegExp) => Promise<{url: string, stop: () => Promise<unknown>}>} */
export async function start(args, announcement) {
  const child = spawn(binary, args, { stdio: ["ignore", "ignore", "pipe"] });
  const ended = once(child, "exit");
  process.once("exit", () => child.kill("SIGKILL"));
  let said = "";
  child.stderr.on("data", (text) => (said += text));
  const url = await until(`shamal ${args[0]} gives its address`, () => {
    if (child.exitCode !== null) throw new Error(`shamal ${args[0]} ended:\n${said}`);
    return announcement.exec(said)?.[0];
  });
  return { url, stop: () => (child.kill("SIGTERM"), ended) };
}

export async function startServer() {
  const dir = await mkdtemp(resolve("server-"));
  const { url, stop } = await start(["server", "--data-dir", dir, "--listen", "127.0.0.1:0"], /http:\/\/127\.0\.0\.1:\d+(?=\D)/);
  await until("the server is ready", async () => (await fetch(`${url}/healthz`)).ok);
  const token = (await readFile(join(dir, "admin.token"), "utf8")).trim();
  /** Runs a command as the operator, and returns what it prints. */
  const shamal = async (/** @type {string[]} */ ...args) => {
    const { stdout } = await promisify(execFile)(binary, args, { env: { ...process.env, SHAMAL_SERVER: url, SHAMAL_TOKEN: token } });
    return stdout.trim();
  };
  return { url, stop, token, shamal };
}
