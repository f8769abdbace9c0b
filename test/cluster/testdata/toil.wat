;; A stdio bolt that emits nothing, and takes time over each tuple: it sleeps for
;; 2 ms or, if there is any variable in its environment, computes for about as
;; long. It compiles at once. Rebuild it with wat2wasm.
(module
  (import "wasi_snapshot_preview1" "fd_read" (func $read (param i32 i32 i32 i32) (result i32)))
  (import "wasi_snapshot_preview1" "fd_write" (func $write (param i32 i32 i32 i32) (result i32)))
  (import "wasi_snapshot_preview1" "poll_oneoff" (func $poll (param i32 i32 i32 i32) (result i32)))
  (import "wasi_snapshot_preview1" "environ_sizes_get" (func $environ (param i32 i32) (result i32)))
  (memory (export "memory") 1)
  ;; 0: an iovec for 4 KiB of input at 1024. 8: one for the answer. 16: a count.
  ;; 24: how many variables. 40: a hash. 64: a subscription to a clock, with its nanoseconds at 88. 128: its event.
  (data (i32.const 0) "\00\04\00\00\00\10\00\00\24\00\00\00\03\00\00\00")
  (data (i32.const 36) "[]\n")

  (func $compute (local $round i64) (local $hash i64)
    (loop $more
      (local.set $hash (i64.mul (i64.xor (local.get $hash) (local.get $round)) (i64.const 0x100000001b3)))
      (local.set $round (i64.add (local.get $round) (i64.const 1)))
      (br_if $more (i64.lt_u (local.get $round) (i64.const 1000000))))
    (i64.store (i32.const 40) (local.get $hash)))

  (func $sleep
    (i64.store (i32.const 88) (i64.const 2000000))
    (drop (call $poll (i32.const 64) (i32.const 128) (i32.const 1) (i32.const 16))))

  (func (export "_start") (local $at i32) (local $size i32)
    (drop (call $environ (i32.const 24) (i32.const 28)))
    (loop $chunk
      (if (i32.or
            (call $read (i32.const 0) (i32.const 0) (i32.const 1) (i32.const 16))
            (i32.eqz (local.tee $size (i32.load (i32.const 16)))))
        (then (return)))
      (local.set $at (i32.const 0))
      (loop $byte
        (if (i32.eq (i32.load8_u offset=1024 (local.get $at)) (i32.const 10))
          (then
            (if (i32.load (i32.const 24)) (then (call $compute)) (else (call $sleep)))
            (drop (call $write (i32.const 1) (i32.const 8) (i32.const 1) (i32.const 16)))))
        (br_if $byte (i32.lt_u (local.tee $at (i32.add (local.get $at) (i32.const 1))) (local.get $size))))
      (br $chunk))))
