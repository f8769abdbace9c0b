//! Emits lines at a fixed rate, and times each from when it was due to its ack.

use std::time::Duration;

use shamal::{Next, Outcome, Result, Source, Spout, Stream, Task, fields};

struct Paced {
    lines: Vec<&'static str>,
    rate: u64,
    messages: u64,
    /// How many messages go untimed, at the start.
    lead: u64,
    began: u64,
    emitted: u64,
    settled: u64,
    micros: Vec<u64>,
}

impl Paced {
    fn due(&self, message: u64) -> u64 {
        self.began + message * 1_000_000_000 / self.rate
    }
}

impl Spout for Paced {
    const STREAMS: &[Stream] = &[Stream::DEFAULT.fields(&["line"]), span::STREAM];

    fn open(task: &mut Task) -> Result<Self> {
        let config = task.config();
        Ok(Paced {
            lines: config.get("lines")?,
            rate: config.get("rate")?,
            messages: config.get("messages")?,
            lead: config.get("lead")?,
            began: 0,
            emitted: 0,
            settled: 0,
            micros: Vec::with_capacity(config.get("messages")?),
        })
    }

    fn next(&mut self, out: &mut Source) -> Result<Next> {
        if self.settled == self.messages {
            let timings = fields! { "latencies": self.micros.as_slice() };
            out.message().stream("span").emit(timings);
            return Ok(Next::End);
        }
        let now = span::monotonic();
        if self.emitted == 0 {
            self.began = now;
        }
        while self.emitted < self.messages && self.due(self.emitted) <= now {
            if out.room() == 0 {
                return Ok(Next::Again);
            }
            let line = self.lines[self.emitted as usize % self.lines.len()];
            out.message()
                .id(self.emitted)
                .emit(fields! { "line": line });
            self.emitted += 1;
        }
        Ok(Next::After(Duration::from_millis(1)))
    }

    fn verdict(&mut self, id: u64, _: Outcome, _: &mut Task) -> Result {
        self.settled += 1;
        if id >= self.lead {
            self.micros.push((span::monotonic() - self.due(id)) / 1000);
        }
        Ok(())
    }
}

shamal::export!(Spout: Paced);
