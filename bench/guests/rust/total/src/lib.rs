//! Adds up lines that start with their number, and emits the totals when its input ends.

use shamal::{Bolt, Output, Result, Stream, Task, Tuple, fields};
use span::Span;

const NUMBER_DIGITS: usize = 10;

#[derive(Default)]
struct Total {
    tuples: u64,
    bytes: u64,
    sum: u64,
    span: Span,
}

impl Bolt for Total {
    const STREAMS: &[Stream] = &[Stream::DEFAULT.fields(&["word", "count"]), span::STREAM];

    fn open(_: &mut Task) -> Result<Self> {
        Ok(Total::default())
    }

    fn execute(&mut self, input: Tuple, _: &mut Output) -> Result {
        self.span.touch();
        let line: &str = input.get("line")?;
        self.sum += line.get(..NUMBER_DIGITS).unwrap_or("").parse::<u64>()?;
        self.tuples += 1;
        self.bytes += line.len() as u64;
        Ok(())
    }

    fn finish(&mut self, out: &mut Output) -> Result {
        self.span.finish(out);
        out.emit(fields! { "word": "tuples", "count": self.tuples });
        out.emit(fields! { "word": "bytes", "count": self.bytes });
        out.emit(fields! { "word": "sum", "count": self.sum });
        Ok(())
    }
}

shamal::export!(Bolt: Total);
