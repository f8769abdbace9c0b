;; Has a version of the ABI that does not exist yet.
(module
  (memory (export "memory") 1)
  (func (export "shamal_call_v2") (param i32 i32) (result i32) (i32.const 0)))
