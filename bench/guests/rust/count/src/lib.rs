//! Counts words in its own memory, and emits the counts when its input ends.

use std::collections::HashMap;

use shamal::{Bolt, Output, Result, Stream, Task, Tuple, fields};

struct Count(HashMap<String, u64>);

impl Bolt for Count {
    const STREAMS: &[Stream] = &[Stream::DEFAULT.fields(&["word", "count"])];

    fn open(_: &mut Task) -> Result<Self> {
        Ok(Count(HashMap::new()))
    }

    fn execute(&mut self, input: Tuple, _: &mut Output) -> Result {
        let word: &str = input.get("word")?;
        match self.0.get_mut(word) {
            Some(count) => *count += 1,
            None => drop(self.0.insert(word.to_owned(), 1)),
        }
        Ok(())
    }

    fn finish(&mut self, out: &mut Output) -> Result {
        for (word, count) in &self.0 {
            out.emit(fields! { "word": word.as_str(), "count": *count });
        }
        Ok(())
    }
}

shamal::export!(Bolt: Count);
