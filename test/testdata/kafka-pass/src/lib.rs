//! Emits each tuple as it came.

use shamal::{Bolt, Output, Result, Task, Tuple};

struct Pass;

impl Bolt for Pass {
    fn open(_: &mut Task) -> Result<Self> {
        Ok(Pass)
    }

    fn execute(&mut self, input: Tuple, out: &mut Output) -> Result {
        out.emit(input);
        Ok(())
    }
}

shamal::export!(Bolt: Pass);
