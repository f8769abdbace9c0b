;; A bolt with state that takes one tuple, {"do": order}, and acts on the order's first letter.
;; Its tick walks its keys for ever, its drain reads a cell after its one key, and its finish emits each key.
(module
  (import "shamal" "input" (func $input (param i32 i32)))
  (import "shamal" "output" (func $output (param i32 i32)))
  (import "shamal" "state_get" (func $get (param i32 i32 i32 i32) (result i32)))
  (import "shamal" "state_put" (func $put (param i32 i32 i32 i32 i64)))
  (import "shamal" "state_next" (func $next (param i32 i32 i32) (result i32)))
  (memory (export "memory") 2)
  (data (i32.const 0) "\09\00\00\00\29\00\00\00\83\a4kind\a4bolt\a5state\c3\a7streams\91\81\a4name\a7default")
  ;; 1 is a value, and 0xc1 is not.
  (data (i32.const 64) "\01\c1")
  ;; An emit with no anchors, whose tuple follows at 144.
  (data (i32.const 128) "\01\00\00\00\00\00\00\00\ff\ff\ff\ff\00\00\00\00")
  (func $one (param $ttl i64) (call $put (i32.const 0) (i32.const 1) (i32.const 64) (i32.const 1) (local.get $ttl)))
  (func $read (drop (call $get (i32.const 0) (i32.const 1) (i32.const 256) (i32.const 8))))
  (func $step (param $first i32) (result i32) (call $next (local.get $first) (i32.const 144) (i32.const 64)))
  (func $execute (param $letter i32)
    (if (i32.eq (local.get $letter) (i32.const 0x62)) ;; bad value
      (then (call $put (i32.const 0) (i32.const 1) (i32.const 65) (i32.const 1) (i64.const 0))))
    (if (i32.eq (local.get $letter) (i32.const 0x74)) (then (call $one (i64.const -1)))) ;; ttl
    (if (i32.eq (local.get $letter) (i32.const 0x6e)) ;; name
      (then (drop (call $get (i32.const 0) (i32.const 65536) (i32.const 0) (i32.const 0)))))
    (if (i32.eq (local.get $letter) (i32.const 0x6f)) ;; outside
      (then (drop (call $get (i32.const 0) (i32.const 1) (i32.const -1) (i32.const 2)))))
    (if (i32.eq (local.get $letter) (i32.const 0x70)) (then (i32.store (i32.const 1040) (i32.const 7)))) ;; position
    (if (i32.eq (local.get $letter) (i32.const 0x77)) (then (drop (call $step (i32.const 1))))) ;; walk
    (loop $again ;; getting ever
      (call $read)
      (br_if $again (i32.eq (local.get $letter) (i32.const 0x67))))
    (loop $again ;; many writes
      (call $one (i64.const 0))
      (br_if $again (i32.eq (local.get $letter) (i32.const 0x6d)))))
  (func $finish
    (local $size i32)
    (local.set $size (call $step (i32.const 1)))
    (loop $again
      (if (local.get $size)
        (then
          (i32.store (i32.const 132) (i32.add (local.get $size) (i32.const 8)))
          (call $output (i32.const 128) (i32.add (local.get $size) (i32.const 16)))
          (local.set $size (call $step (i32.const 0)))
          (br $again)))))
  (func (export "shamal_call_v1") (param $call i32) (param $size i32) (result i32)
    (if (i32.eq (local.get $call) (i32.const 1)) (then (call $output (i32.const 0) (i32.const 49))))
    (if (i32.eq (local.get $call) (i32.const 3))
      (then
        (call $input (i32.const 1024) (local.get $size))
        (call $execute (i32.load8_u offset=1029 (i32.load (i32.const 1048))))))
    (if (i32.eq (local.get $call) (i32.const 4)) (then (loop $again (br_if $again (call $step (i32.const 1))))))
    (if (i32.eq (local.get $call) (i32.const 5))
      (then (drop (call $step (i32.const 1))) (drop (call $step (i32.const 0))) (call $read)))
    (if (i32.eq (local.get $call) (i32.const 6)) (then (call $finish)))
    (i32.const 0)))
