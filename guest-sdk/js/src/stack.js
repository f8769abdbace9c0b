// Rewrites a stack in terms of the user's own files.
import { host } from "./host.js";

/** @type {{ files: string[], lines: number[] } | undefined} */
let origins;

/** @param {number} line A line of the bundle. */
function originOf(line) {
  const table = origins ?? JSON.parse(host.sourceLines());
  origins = table;
  const file = table.files[table.lines[2 * line - 2]];
  return file ? `${file}:${table.lines[2 * line - 1]}` : `bundle.js:${line}`;
}

/**
 * The lines of an error's stack, without the SDK's.
 * @param {Error} error
 */
export function userFrames(error) {
  const frames = String(error.stack ?? "")
    .replace(/bundle\.js:(\d+)(:\d+)?/g, (_, line) => originOf(Number(line)))
    .split("\n")
    .filter((frame) => frame !== "" && !/\((shamal:|<stdin>)/.test(frame));
  return frames.filter((frame, i) => frame !== frames[i - 1]);
}

/**
 * A reason to stop, and where it arose. It is one line, because the host escapes line breaks.
 * @param {string} reason
 * @param {Error} error
 */
export function withStack(reason, error) {
  const frames = userFrames(error).map((frame, i) =>
    frame.trim().replace(/^at/, i === 0 ? "at" : "from"),
  );
  return [reason, ...frames].join(", ");
}
