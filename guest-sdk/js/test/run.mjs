// Runs a script as the one bolt of a topology.
import { execFile } from "node:child_process";
import { mkdtemp, readFile, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";

const topology = (config, grouping) => ({
  name: "test",
  max_attempts: 1,
  spouts: { lines: { uses: "file", config: { path: "in", format: "jsonl" } } },
  bolts: {
    guest: {
      module: "guest.wasm",
      build: { lang: "js", dir: "." },
      config,
      inputs: [{ from: "lines", ...grouping }],
    },
    out: { uses: "stdout", inputs: [{ from: "guest" }] },
  },
});

/** Returns the exit status, the log, what the bolt emitted, and its counts. */
export async function run(script, config, tuples, grouping) {
  const cwd = await mkdtemp(join(tmpdir(), "shamal-js-"));
  try {
    const lines = tuples.map((tuple) => `${JSON.stringify(tuple)}\n`);
    await writeFile(join(cwd, "in"), lines);
    await writeFile(join(cwd, "index.js"), script);
    await writeFile(
      join(cwd, "topology.yaml"),
      JSON.stringify(topology(config, grouping)),
    );
    const args = ["run", "--report", "report", "--data-dir", "data"];
    const [error, stdout, log] = await new Promise((resolve) =>
      execFile(process.env.SHAMAL, args, { cwd, timeout: 300_000 }, (...all) =>
        resolve(all),
      ),
    );
    const report = await readFile(join(cwd, "report")).catch(() => "{}");
    return {
      status: error ? error.code : 0,
      log,
      emits: stdout.split("\n").filter(Boolean).map(JSON.parse),
      counts: JSON.parse(report).bolts?.guest,
    };
  } finally {
    await rm(cwd, { recursive: true });
  }
}
