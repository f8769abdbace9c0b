;; Imports what the host lacks, and what it has under another type.
(module
  (import "env" "open_socket" (func (param i32) (result i32)))
  (import "shamal" "teleport" (func))
  (import "shamal" "log" (func (param i32 i32)))
  (import "env" "counter" (global i32))
  (import "wasi_snapshot_preview1" "sched_yield" (func (result i32)))
  (memory (export "memory") 1)
  (func (export "_start")))
