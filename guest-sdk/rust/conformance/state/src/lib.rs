//! The bolt of the conformance suite that keeps state.

use shamal::{Bolt, Error, Output, Raw, Result, Stream, Task, Tuple, Value, fields};
use std::time::Duration;

struct Cells;

impl Bolt for Cells {
    const STREAMS: &[Stream] = &[Stream::DEFAULT, Stream::new("side").fields(&["value"])];
    const STATE: bool = true;

    fn open(task: &mut Task) -> Result<Self> {
        if let Some(why) = task.config().get::<Option<&str>>("refuse")? {
            return Err(why.into());
        }
        Ok(Cells)
    }

    fn execute(&mut self, input: Tuple, out: &mut Output) -> Result {
        let (cell, state) = (input.get("cell")?, out.state());
        match input.get("op")? {
            "get" => report(input, cell, out)?,
            "put" => state.put(cell, input.get::<Raw>("value")?),
            "expiring" => {
                let ttl = Duration::from_millis(input.get("ttl_ms")?);
                state.put_for(cell, input.get::<Raw>("value")?, ttl);
            }
            "delete" => state.delete(cell),
            "count" => {
                let count: i64 = state.get(cell)?.unwrap_or(0);
                state.put(cell, count + 1);
                report(input, cell, out)?;
            }
            "fail" => {
                state.put(cell, input.get::<Raw>("value")?);
                return Err(Error::new(input.get::<&str>("why")?));
            }
            op => panic!("unknown op {op}"),
        }
        Ok(())
    }

    fn tick(&mut self, out: &mut Output) -> Result {
        if let Some(key) = out.keys().next() {
            out.emit(fields! { "first": key.get::<Raw>("key")? });
        }
        let mut keys = out.keys();
        while let Some(key) = keys.next() {
            report(key, "n", out)?;
            out.state().delete("n");
        }
        Ok(())
    }

    fn finish(&mut self, out: &mut Output) -> Result {
        self.tick(out)
    }

    fn close(&mut self, task: &mut Task) -> Result {
        task.info("closed");
        Ok(())
    }
}

fn report(keyed: Tuple, cell: &str, out: &mut Output) -> Result {
    let key: Raw = keyed.get("key")?;
    match out.state().get::<Value>(cell)? {
        Some(value) => out.emit(fields! { "key": key, "value": value }),
        None => out.emit(fields! { "key": key }),
    }
    Ok(())
}

shamal::export!(Bolt: Cells);
