;; Tight loops over bytes, in the shape that clang gives them. Each makes $n passes over 4 KiB.
;; Rebuild with: wat2wasm bytes.wat
(module
  (memory 1)
  (data (i32.const 0) "the rays of light which differ in colour differ also in degrees ")
  (func (export "_initialize")
    (local $at i32)
    (loop $copy
      (memory.copy (local.tee $at (i32.add (local.get $at) (i32.const 64))) (i32.const 0) (i32.const 64))
      (br_if $copy (i32.lt_u (local.get $at) (i32.const 4096)))))

  ;; Hashes each word with FNV-1a, and counts it in a bucket.
  (func (export "split") (param $n i32) (result i32)
    (local $at i32) (local $byte i32) (local $hash i32) (local $bucket i32) (local $sum i32)
    (loop $pass
      (local.set $at (i32.const 0))
      (loop $next
        (if (i32.ne (local.tee $byte (i32.load8_u (local.get $at))) (i32.const 32))
          (then (local.set $hash (i32.mul (i32.xor (local.get $hash) (local.get $byte)) (i32.const 16777619))))
          (else
            (i32.store offset=8192 (local.tee $bucket (i32.and (local.get $hash) (i32.const 0xffc)))
              (i32.add (i32.load offset=8192 (local.get $bucket)) (i32.const 1)))
            (local.set $sum (i32.add (local.get $sum) (local.get $hash)))
            (local.set $hash (i32.const 0x811c9dc5))))
        (br_if $next (i32.ne (local.tee $at (i32.add (local.get $at) (i32.const 1))) (i32.const 4096))))
      (br_if $pass (local.tee $n (i32.sub (local.get $n) (i32.const 1)))))
    (local.get $sum))

  ;; Adds the bytes up, with no unrolling: about the least that a turn can do.
  (func (export "sum") (param $n i32) (result i32)
    (local $at i32) (local $sum i32)
    (loop $pass
      (local.set $at (i32.const 0))
      (loop $next
        (local.set $sum (i32.add (local.get $sum) (i32.load8_u (local.get $at))))
        (br_if $next (i32.ne (local.tee $at (i32.add (local.get $at) (i32.const 1))) (i32.const 4096))))
      (br_if $pass (local.tee $n (i32.sub (local.get $n) (i32.const 1)))))
    (local.get $sum)))
