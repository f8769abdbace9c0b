;; A bolt that hands each tuple's bytes to output as they are, so a test can write any record.
;; With input 1 it does so for ever. With input 2 the tuple is a pointer and a size to pass to
;; output. With input 3 it asks for its payload with the wrong size, and with 4 it returns 7.
(module
  (import "shamal" "input" (func $input (param i32 i32)))
  (import "shamal" "output" (func $output (param i32 i32)))
  (memory (export "memory") 32)
  (data (i32.const 0) "\09\00\00\00\22\00\00\00\82\a4kind\a4bolt\a7streams\91\81\a4name\a7default")
  (func (export "shamal_call_v1") (param $call i32) (param $size i32) (result i32)
    (local $data i32) (local $mode i32)
    (if (i32.eq (local.get $call) (i32.const 1)) (then (call $output (i32.const 0) (i32.const 42))))
    (if (i32.ne (local.get $call) (i32.const 3)) (then (return (i32.const 0))))
    (call $input (i32.const 1024) (local.get $size))
    (local.set $mode (i32.load (i32.const 1036)))
    (local.set $data (i32.add (i32.const 1024) (i32.load (i32.const 1048))))
    (if (i32.eq (local.get $mode) (i32.const 2))
      (then (call $output (i32.load (local.get $data)) (i32.load offset=4 (local.get $data)))))
    (if (i32.eq (local.get $mode) (i32.const 3)) (then (call $input (i32.const 1024) (i32.const 1))))
    (if (i32.eq (local.get $mode) (i32.const 4)) (then (return (i32.const 7))))
    (loop $again
      (call $output (local.get $data) (i32.sub (local.get $size) (i32.load (i32.const 1048))))
      (br_if $again (i32.eq (local.get $mode) (i32.const 1))))
    (i32.const 0)))
