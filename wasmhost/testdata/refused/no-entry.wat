;; Has neither the ABI nor _start.
(module (memory (export "memory") 1) (func (export "process")))
