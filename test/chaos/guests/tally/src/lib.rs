//! Counts each key's messages, keeps which ranks it has seen, and passes them on.

use shamal::{Bolt, Output, Result, Task, Tuple};

struct Tally {
    used: bool,
}

impl Bolt for Tally {
    const STATE: bool = true;

    fn open(_: &mut Task) -> Result<Self> {
        Ok(Tally { used: false })
    }

    fn execute(&mut self, input: Tuple, out: &mut Output) -> Result {
        let used = std::mem::replace(&mut self.used, true);
        let count: u64 = out.state().get("count")?.unwrap_or(0);
        out.state().put("count", count + 1);
        // Between the two writes, so that the host has one to undo.
        if used && input.get::<&str>("kind")? == "trips" {
            panic!("tripped");
        }
        let mut runs: Vec<u64> = out.state().get("runs")?.unwrap_or_default();
        include(&mut runs, input.get("rank")?);
        out.state().put("runs", runs);
        out.emit(input);
        Ok(())
    }
}

/// `runs` has, in order, the first rank of each run and the one after its last.
fn include(runs: &mut Vec<u64>, rank: u64) {
    let within = runs.partition_point(|&bound| bound <= rank) % 2 == 1;
    if within {
        return;
    }
    // A bound that is there already is where two runs now meet.
    for bound in [rank, rank + 1] {
        match runs.binary_search(&bound) {
            Ok(at) => _ = runs.remove(at),
            Err(at) => runs.insert(at, bound),
        }
    }
}

shamal::export!(Bolt: Tally);
