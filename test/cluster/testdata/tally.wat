;; A bolt that acks every tuple, and adds one for each to its own counter, seen.
;; Rebuild it with wat2wasm.
(module
  (import "shamal" "input" (func $input (param i32 i32)))
  (import "shamal" "output" (func $output (param i32 i32)))
  (memory (export "memory") 32)
  (data (i32.const 0) "\09\00\00\00\22\00\00\00\82\a4kind\a4bolt\a7streams\91\81\a4name\a7default")
  ;; A metric, whose value is at 72, and an ack, whose id and count are at 92. A batch goes at 1024.
  (data (i32.const 64) "\08\00\00\00\0c\00\00\00--------seen\02\00\00\00\0c\00\00\00")
  (func (export "shamal_call_v1") (param $call i32) (param $size i32) (result i32)
    (if (i32.eq (local.get $call) (i32.const 1)) (then (call $output (i32.const 0) (i32.const 42))))
    (if (i32.eq (local.get $call) (i32.const 3))
      (then
        (call $input (i32.const 1024) (local.get $size))
        (f64.store (i32.const 72) (f64.convert_i32_u (i32.load (i32.const 1032))))
        (i64.store (i32.const 92) (i64.load (i32.const 1024)))
        (i32.store (i32.const 100) (i32.load (i32.const 1032)))
        (call $output (i32.const 64) (i32.const 40))))
    (i32.const 0)))
