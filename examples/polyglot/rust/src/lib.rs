//! Counts one more hop, and signs the tuple.

use shamal::{Bolt, Error, Output, Result, Stream, Task, Tuple, fields};

struct Hop;

impl Bolt for Hop {
    const STREAMS: &[Stream] = &[Stream::DEFAULT.fields(&["n", "text", "via"])];

    fn open(_: &mut Task) -> Result<Self> {
        Ok(Hop)
    }

    fn execute(&mut self, input: Tuple, out: &mut Output) -> Result {
        let n: i64 = input.get("n")?;
        if n == i64::MAX {
            return Err(Error::reject("n is too large to add one to"));
        }
        let text: &str = input.get("text")?;
        let mut via: Vec<&str> = input.get("via")?;
        via.push("rust");
        out.emit(fields! { "n": n + 1, "text": text, "via": via });
        Ok(())
    }
}

shamal::export!(Bolt: Hop);
