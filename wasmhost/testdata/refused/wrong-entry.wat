;; Has an entry point of the wrong type, and no memory.
(module (func (export "shamal_call_v1") (param i64)))
