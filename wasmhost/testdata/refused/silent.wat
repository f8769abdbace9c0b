;; Does not answer describe.
(module
  (memory (export "memory") 1)
  (func (export "shamal_call_v1") (param i32 i32) (result i32) (i32.const 0)))
