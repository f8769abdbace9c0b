;; A bolt that compiles at once, for tenants that each have a compile cache of
;; their own. Its one environment variable says what it does with each tuple:
;;   G=URL   get the URL and pass the tuple on, or log why not and fail it as unavailable
;;   R=TEXT  log the text, and reject the tuple with it
;;   W=      work for some tenths of a second, and pass the tuple on
;;   S=      spin for ever
;; Rebuild it with wat2wasm.
(module
  (import "wasi_snapshot_preview1" "environ_sizes_get" (func $environ_sizes (param i32 i32) (result i32)))
  (import "wasi_snapshot_preview1" "environ_get" (func $environ (param i32 i32) (result i32)))
  (import "shamal" "input" (func $input (param i32 i32)))
  (import "shamal" "output" (func $output (param i32 i32)))
  (import "shamal" "log" (func $log (param i32 i32 i32)))
  (import "shamal" "http_send" (func $send (param i32 i32) (result i32)))
  (import "shamal" "http_wait" (func $wait (param i32) (result i32)))
  (import "shamal" "http_take" (func $take (param i32 i32 i32)))
  (memory (export "memory") 16)
  ;; 4: the variable's size. 1024: the variable. 4096: a request. 8192: a result. 16384: a record. 65536: a batch.
  (data (i32.const 64) "\09\00\00\00\22\00\00\00\82\a4kind\a4bolt\a7streams\91\81\a4name\a7default")
  (data (i32.const 4096) "\81\a3url\d9")

  (func $value_size (result i32) (i32.sub (i32.load (i32.const 4)) (i32.const 3)))

  ;; $record hands over the $fixed bytes that are at 16392, and then others.
  (func $record (param $op_and_flag i32) (param $fixed i32) (param $at i32) (param $size i32)
    (memory.copy (i32.add (i32.const 16392) (local.get $fixed)) (local.get $at) (local.get $size))
    (local.set $size (i32.add (local.get $fixed) (local.get $size)))
    (i32.store (i32.const 16384) (local.get $op_and_flag))
    (i32.store (i32.const 16388) (local.get $size))
    (call $output (i32.const 16384) (i32.add (local.get $size) (i32.const 8))))

  (func $pass (param $id i64) (param $at i32) (param $size i32)
    (i64.store (i32.const 16392) (i64.const 0x1ffffffff)) ;; any task, one anchor
    (i64.store (i32.const 16400) (local.get $id))
    (call $record (i32.const 1) (i32.const 16) (local.get $at) (local.get $size))
    (i64.store (i32.const 16392) (local.get $id))
    (i32.store (i32.const 16400) (i32.const 1))
    (call $record (i32.const 2) (i32.const 12) (i32.const 0) (i32.const 0)))

  (func $fail (param $id i64) (param $op_and_cause i32) (param $at i32) (param $size i32)
    (call $log (i32.const 2) (local.get $at) (local.get $size))
    (i64.store (i32.const 16392) (local.get $id))
    (call $record (local.get $op_and_cause) (i32.const 8) (local.get $at) (local.get $size)))

  ;; $get returns the size of the result.
  (func $get (result i32) (local $handle i32) (local $size i32)
    (i32.store8 (i32.const 4102) (call $value_size))
    (memory.copy (i32.const 4103) (i32.const 1026) (call $value_size))
    (local.set $handle (call $send (i32.const 4096) (i32.add (call $value_size) (i32.const 7))))
    (local.set $size (call $wait (local.get $handle)))
    (call $take (local.get $handle) (i32.const 8192) (local.get $size))
    (local.get $size))

  (func $work (local $left i32) (local $hash i32)
    (local.set $left (i32.const 200000000))
    (loop $step
      (local.set $hash (i32.add (i32.mul (local.get $hash) (i32.const 16777619)) (local.get $left)))
      (br_if $step (local.tee $left (i32.sub (local.get $left) (i32.const 1)))))
    (i32.store (i32.const 32) (local.get $hash)))

  (func $execute (param $id i64) (param $at i32) (param $size i32) (local $errand i32) (local $result i32)
    (local.set $errand (i32.load8_u (i32.const 1024)))
    (loop $spin (br_if $spin (i32.eq (local.get $errand) (i32.const 0x53))))
    (if (i32.eq (local.get $errand) (i32.const 0x57)) (then (call $work)))
    (if (i32.eq (local.get $errand) (i32.const 0x52))
      (then (return (call $fail (local.get $id) (i32.const 0x103) (i32.const 1026) (call $value_size)))))
    (if (i32.eq (local.get $errand) (i32.const 0x47))
      (then
        (local.set $result (call $get))
        (if (i32.eq (i32.load8_u (i32.const 8192)) (i32.const 0x82)) ;; an error has two keys
          (then (return (call $fail (local.get $id) (i32.const 0x203) (i32.const 8192) (local.get $result)))))))
    (call $pass (local.get $id) (local.get $at) (local.get $size)))

  (func $batch (local $i i32) (local $start i32) (local $end i32)
    (loop $tuple
      (i32.store (i32.const 65552) (local.get $i))
      (local.set $end (i32.load offset=65536 (i32.add (i32.load (i32.const 65556)) (i32.shl (local.get $i) (i32.const 2)))))
      (call $execute
        (i64.add (i64.load (i32.const 65536)) (i64.extend_i32_u (local.get $i)))
        (i32.add (i32.add (i32.const 65536) (i32.load (i32.const 65560))) (local.get $start))
        (i32.sub (local.get $end) (local.get $start)))
      (local.set $start (local.get $end))
      (br_if $tuple (i32.lt_u (local.tee $i (i32.add (local.get $i) (i32.const 1))) (i32.load (i32.const 65544))))))

  (func (export "shamal_call_v1") (param $call i32) (param $size i32) (result i32)
    (if (i32.eq (local.get $call) (i32.const 1)) (then (call $output (i32.const 64) (i32.const 42))))
    (if (i32.eq (local.get $call) (i32.const 2))
      (then
        (drop (call $environ_sizes (i32.const 0) (i32.const 4)))
        (drop (call $environ (i32.const 512) (i32.const 1024)))))
    (if (i32.eq (local.get $call) (i32.const 3))
      (then
        (call $input (i32.const 65536) (local.get $size))
        (call $batch)))
    (i32.const 0)))
