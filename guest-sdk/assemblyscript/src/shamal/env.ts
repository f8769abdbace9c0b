// What the standard library expects of a JavaScript host: env_console_log stands for env.console.log.
// Those that a component does not use are left out of its module, with their WASI imports.
import { Level, log, panic } from "./host";
import { clock_time_get, random_get } from "./imports/wasi_snapshot_preview1";

const REALTIME: u32 = 0;
const MONOTONIC: u32 = 1;
const result = memory.data(8, 8);

/** It takes its strings as addresses so as to need no stack, which may be what has run out. */
export function env_abort(message: usize, file: usize, line: u32, column: u32): void {
  if (__stack_pointer >= __data_end) reportAbort(message, file, line, column);
  // The compiler's own text for this lies in the stack, and has been overwritten.
  __stack_pointer = __heap_base;
  reportAbort(changetype<usize>("stack overflow: the recursion is too deep"), 0, 0, 0);
}

function reportAbort(message: usize, file: usize, line: u32, column: u32): void {
  const text = message === 0 ? "assertion failed" : changetype<string>(message);
  panic(file === 0 ? text : `${text} (${changetype<string>(file)}:${line}:${column})`);
}

export function env_trace(message: string, count: i32, a: f64, b: f64, c: f64, d: f64, e: f64): void {
  log(Level.Info, count > 0 ? `${message} ${[a, b, c, d, e].slice(0, count).join(", ")}` : message);
}

export function env_console_debug(line: string): void {
  log(Level.Debug, line);
}

export function env_console_log(line: string): void {
  log(Level.Info, line);
}

export function env_console_info(line: string): void {
  log(Level.Info, line);
}

export function env_console_warn(line: string): void {
  log(Level.Warn, line);
}

export function env_console_error(line: string): void {
  log(Level.Error, line);
}

export function env_console_assert(condition: bool, line: string): void {
  if (!condition) log(Level.Error, `assertion failed: ${line}`);
}

export function env_seed(): f64 {
  if (random_get(result, 8) !== 0) panic("the host has no random numbers");
  return load<f64>(result);
}

export function env_Date_now(): f64 {
  return f64(nanoseconds(REALTIME) / 1_000_000);
}

export function env_performance_now(): f64 {
  return f64(nanoseconds(MONOTONIC)) / 1e6;
}

function nanoseconds(clock: u32): u64 {
  if (clock_time_get(clock, 1, result) !== 0) panic("the host has no clock");
  return load<u64>(result);
}
