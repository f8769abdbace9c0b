import { abort as abortInstance, log as logLine } from "./imports/shamal";

export enum Level {
  Debug,
  Info,
  Warn,
  Error,
}

export function toUTF8(text: string): ArrayBuffer {
  return String.UTF8.encode(text, false, String.UTF8.ErrorMode.REPLACE);
}

export function log(level: Level, line: string): void {
  const bytes = toUTF8(line);
  logLine(level, changetype<usize>(bytes), bytes.byteLength);
}

/** Stops the instance. */
export function panic(message: string): void {
  const bytes = toUTF8(message);
  abortInstance(changetype<usize>(bytes), bytes.byteLength);
  unreachable();
}
