;; Ways for a guest to run, or to grow, without end. Those that take $n stop after $n steps,
;; and $steps counts the steps taken. Rebuild with: wat2wasm --debug-names unruly.wat
(module $unruly
  (memory 256)
  (table $open 1 funcref)
  (table $other 0 externref)
  (table $capped 1 2 funcref)
  (table $large 65536 funcref)
  (elem (table $open) (i32.const 0) func $indirect)
  (global $steps (export "steps") (mut i32) (i32.const 0))

  (func $step (global.set $steps (i32.add (global.get $steps) (i32.const 1))))

  (func (export "spin") (loop $again (br $again)))
  (func (export "spin by table") (loop $again (br_table $again $again (i32.const 1))))
  (func (export "spin with a parameter") (i32.const 0) (loop $again (param i32) (br $again)))
  (func (export "spin around a short loop") (loop $again (loop $once) (br $again)))
  (func (export "spin calling a leaf") (loop $again (call $step) (br $again)))
  (func (export "spin by goto") (local $next i32)
    (loop $goto
      (block $second (block $first (br_table $first $second (local.get $next)))
        (local.set $next (i32.const 1)) (br $goto))
      (local.set $next (i32.const 0)) (br $goto)))
  (func (export "spin by goto to the head") (local $next i32)
    (loop $goto
      (block $second (block $first (br_table $first $goto $second (local.get $next)))
        (local.set $next (i32.const 1)) (br $goto))))

  (func $fork (param $depth i32)
    (if (local.get $depth) (then
      (call $fork (i32.sub (local.get $depth) (i32.const 1)))
      (call $fork (i32.sub (local.get $depth) (i32.const 1))))))
  (func (export "fork") (call $fork (i32.const 60)))

  (func (export "fill memory") (loop $again
    (call $step) (memory.fill (i32.const 0) (i32.const 7) (i32.const 0x1000000)) (br $again)))
  (func (export "copy memory") (loop $again
    (call $step) (memory.copy (i32.const 0) (i32.const 1) (i32.shl (i32.const 1) (i32.const 23))) (br $again)))
  (func (export "fill table") (loop $again
    (call $step) (table.fill $large (i32.const 0) (ref.null func) (table.size $large)) (br $again)))
  (func (export "copy table") (loop $again
    (call $step) (table.copy $large $large (i32.const 0) (i32.const 1) (i32.const 65535)) (br $again)))

  (func $direct (export "recurse") (call $direct))
  (func $indirect (export "recurse by table") (call_indirect $open (i32.const 0)))

  ;; Leaves a function by each way that there is.
  (func $leave (param $way i32) (result i32 i64)
    (call $step)
    (i32.const 1) (i64.const 2)
    (br_if 0 (i32.eqz (local.get $way)))
    (if (i32.eq (local.get $way) (i32.const 1)) (then (loop (return (i32.const 1) (i64.const 2)))))
    (block (param i32 i64) (result i32 i64) (br_table 0 1 (i32.sub (local.get $way) (i32.const 2)))))
  (func (export "call and leave") (param $n i32)
    (loop $again
      (call $leave (i32.and (local.get $n) (i32.const 3))) (drop) (drop)
      (br_if $again (local.tee $n (i32.sub (local.get $n) (i32.const 1))))))

  (func (export "take references") (param $n i32)
    (loop $again
      (table.set $open (i32.const 0) (ref.func $indirect))
      (br_if $again (local.tee $n (i32.sub (local.get $n) (i32.const 1))))))

  (func (export "grow open") (param $by i32) (result i32) (table.grow $open (ref.func $indirect) (local.get $by)))
  (func (export "grow other") (param $by i32) (result i32) (table.grow $other (ref.null extern) (local.get $by)))
  (func (export "grow capped") (param $by i32) (result i32) (table.grow $capped (ref.null func) (local.get $by)))

  (func $inner (unreachable))
  (func $outer (export "trap") (call $inner)))
