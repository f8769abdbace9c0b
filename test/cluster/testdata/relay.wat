;; A stdio bolt that passes each tuple on, or rejects it if there is any variable
;; in its environment. It compiles at once. Rebuild it with wat2wasm.
(module
  (import "wasi_snapshot_preview1" "fd_read" (func $read (param i32 i32 i32 i32) (result i32)))
  (import "wasi_snapshot_preview1" "fd_write" (func $write (param i32 i32 i32 i32) (result i32)))
  (import "wasi_snapshot_preview1" "environ_sizes_get" (func $environ (param i32 i32) (result i32)))
  (memory (export "memory") 1)
  ;; 0: an iovec. 8: bytes moved. 16: how many variables. 65: the line, after its bracket.
  (data (i32.const 32) "{\"reject\":\"told to\"}\n")
  (data (i32.const 64) "[")

  (func $span (param $at i32) (param $length i32) (result i32)
    (i32.store (i32.const 0) (local.get $at))
    (i32.store (i32.const 4) (local.get $length))
    (i32.const 0))

  (func $answer (param $newline i32)
    (i32.store16 (local.get $newline) (i32.const 0x0a5d)) ;; "]\n"
    (drop (call $write (i32.const 1)
      (if (result i32) (i32.load (i32.const 16))
        (then (call $span (i32.const 32) (i32.const 21)))
        (else (call $span (i32.const 64) (i32.sub (local.get $newline) (i32.const 62)))))
      (i32.const 1) (i32.const 8))))

  (func (export "_start") (local $at i32)
    (drop (call $environ (i32.const 16) (i32.const 20)))
    (loop $line
      (local.set $at (i32.const 64))
      (loop $byte
        (local.set $at (i32.add (local.get $at) (i32.const 1)))
        (if (i32.or
              (call $read (i32.const 0) (call $span (local.get $at) (i32.const 1)) (i32.const 1) (i32.const 8))
              (i32.eqz (i32.load (i32.const 8))))
          (then (return)))
        (br_if $byte (i32.ne (i32.load8_u (local.get $at)) (i32.const 10))))
      (call $answer (local.get $at))
      (br $line))))
