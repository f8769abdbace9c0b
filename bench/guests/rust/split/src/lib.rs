//! Emits each word of a line.

use shamal::{Bolt, Output, Result, Stream, Task, Tuple, fields};
use span::Span;

struct Split(Span);

impl Bolt for Split {
    const STREAMS: &[Stream] = &[Stream::DEFAULT.fields(&["word"]), span::STREAM];

    fn open(_: &mut Task) -> Result<Self> {
        Ok(Split(Span::default()))
    }

    fn execute(&mut self, input: Tuple, out: &mut Output) -> Result {
        self.0.touch();
        let line: &str = input.get("line")?;
        for word in line.split_ascii_whitespace() {
            out.emit(fields! { "word": word });
        }
        Ok(())
    }

    fn finish(&mut self, out: &mut Output) -> Result {
        self.0.finish(out);
        Ok(())
    }
}

shamal::export!(Bolt: Split);
