//! Emits each tuple as it came.

use shamal::{Bolt, Output, Result, Stream, Task, Tuple};
use span::Span;

struct Relay(Span);

impl Bolt for Relay {
    const STREAMS: &[Stream] = &[Stream::DEFAULT, span::STREAM];

    fn open(_: &mut Task) -> Result<Self> {
        Ok(Relay(Span::default()))
    }

    fn execute(&mut self, input: Tuple, out: &mut Output) -> Result {
        self.0.touch();
        out.emit(input);
        Ok(())
    }

    fn finish(&mut self, out: &mut Output) -> Result {
        self.0.finish(out);
        Ok(())
    }
}

shamal::export!(Bolt: Relay);
