//! Counts each key's tuples in keyed state, and emits the counts when its input ends, unless it is quiet.

use shamal::{Bolt, Output, Result, Task, Tuple, fields};

struct Tally {
    quiet: bool,
}

impl Bolt for Tally {
    const STATE: bool = true;

    fn open(task: &mut Task) -> Result<Self> {
        let quiet: Option<bool> = task.config().get("quiet")?;
        Ok(Tally {
            quiet: quiet == Some(true),
        })
    }

    fn execute(&mut self, _: Tuple, out: &mut Output) -> Result {
        let count: u64 = out.state().get("count")?.unwrap_or(0);
        out.state().put("count", count + 1);
        Ok(())
    }

    fn finish(&mut self, out: &mut Output) -> Result {
        if self.quiet {
            return Ok(());
        }
        let mut keys = out.keys();
        while let Some(key) = keys.next() {
            let count: Option<u64> = out.state().get("count")?;
            out.emit(fields! { "count": count, ..key });
        }
        Ok(())
    }
}

shamal::export!(Bolt: Tally);
