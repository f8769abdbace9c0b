//! Emits the page of each event that is a view.

use shamal::{Bolt, Output, Result, Stream, Task, Tuple, fields};
use span::Span;

struct Views(Span);

impl Bolt for Views {
    const STREAMS: &[Stream] = &[Stream::DEFAULT.fields(&["page"]), span::STREAM];

    fn open(_: &mut Task) -> Result<Self> {
        Ok(Views(Span::default()))
    }

    fn execute(&mut self, input: Tuple, out: &mut Output) -> Result {
        self.0.touch();
        if input.get::<&str>("kind")? == "view" {
            out.emit(fields! { "page": input.get::<&str>("page")? });
        }
        Ok(())
    }

    fn finish(&mut self, out: &mut Output) -> Result {
        self.0.finish(out);
        Ok(())
    }
}

shamal::export!(Bolt: Views);
