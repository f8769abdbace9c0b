;; Fails to instantiate after its memory is made.
(module
  (memory (export "memory") 1)
  (data (i32.const 65535) "past the end")
  (func (export "_start")))
