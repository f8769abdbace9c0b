//! Emits each word of a line.

use shamal::{Bolt, Output, Result, Stream, Task, Tuple, fields};

struct Split;

impl Bolt for Split {
    const STREAMS: &[Stream] = &[Stream::DEFAULT.fields(&["word"])];

    fn open(_: &mut Task) -> Result<Self> {
        Ok(Split)
    }

    fn execute(&mut self, input: Tuple, out: &mut Output) -> Result {
        let line: &str = input.get("line")?;
        for word in line.split_ascii_whitespace() {
            out.emit(fields! { "word": word });
        }
        Ok(())
    }
}

shamal::export!(Bolt: Split);
