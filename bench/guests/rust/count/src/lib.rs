//! Counts words in its own memory, and emits the counts when its input ends.

use std::collections::HashMap;

use shamal::{Bolt, Output, Result, Stream, Task, Tuple, fields};
use span::Span;

#[derive(Default)]
struct Count {
    counts: HashMap<String, u64>,
    span: Span,
}

impl Bolt for Count {
    const STREAMS: &[Stream] = &[Stream::DEFAULT.fields(&["word", "count"]), span::STREAM];

    fn open(_: &mut Task) -> Result<Self> {
        Ok(Count::default())
    }

    fn execute(&mut self, input: Tuple, _: &mut Output) -> Result {
        self.span.touch();
        let word: &str = input.get("word")?;
        match self.counts.get_mut(word) {
            Some(count) => *count += 1,
            None => drop(self.counts.insert(word.to_owned(), 1)),
        }
        Ok(())
    }

    fn finish(&mut self, out: &mut Output) -> Result {
        self.span.finish(out);
        for (word, count) in &self.counts {
            out.emit(fields! { "word": word.as_str(), "count": *count });
        }
        Ok(())
    }
}

shamal::export!(Bolt: Count);
