//! The spout of the conformance suite.

use shamal::{Next, Outcome, Result, Source, Spout, Stream, Task, fields};
use std::time::Duration;

struct Numbers {
    next: u64,
    count: u64,
    bad: Option<u64>,
    pause: Option<u64>,
}

impl Numbers {
    fn send(&self, n: u64, out: &mut Source) {
        let cursor = (n + 1).to_string();
        let message = out.message().cursor(&cursor);
        let message = match n % 4 {
            _ if Some(n) == self.bad => return message.bad_input("origin", "reason", b"raw"),
            0 => message,
            1 => message.id((1 << 63) + n),
            2 => message.untracked(),
            _ => message.stream("side").direct(1),
        };
        message.emit(fields! { "value": n });
    }
}

impl Spout for Numbers {
    const STREAMS: &[Stream] = &[Stream::DEFAULT, Stream::new("side").fields(&["value"])];

    fn open(task: &mut Task) -> Result<Self> {
        if let Some(why) = task.config().get::<Option<&str>>("refuse")? {
            return Err(why.into());
        }
        let config = task.config();
        Ok(Numbers {
            next: std::str::from_utf8(task.resume_cursor().unwrap_or(b"0"))?.parse()?,
            count: config.get("count")?,
            bad: config.get("bad")?,
            pause: config.get("pause")?,
        })
    }

    fn next(&mut self, out: &mut Source) -> Result<Next> {
        let mut then = Next::Again;
        while then == Next::Again && out.room() > 0 && self.next < self.count {
            self.send(self.next, out);
            if Some(self.next) == self.pause {
                then = Next::After(Duration::from_millis(250));
            }
            self.next += 1;
        }
        out.progress(self.next, self.count);
        Ok(if self.next >= self.count { Next::End } else { then })
    }

    fn verdict(&mut self, id: u64, outcome: Outcome, task: &mut Task) -> Result {
        match outcome {
            Outcome::Acked => task.info(format_args!("acked {id}")),
            Outcome::DeadLettered => task.info(format_args!("dead {id}")),
        }
        Ok(())
    }

    fn activate(&mut self, task: &mut Task) -> Result {
        task.info("activated");
        Ok(())
    }

    fn deactivate(&mut self, task: &mut Task) -> Result {
        task.info("deactivated");
        Ok(())
    }

    fn close(&mut self, task: &mut Task) -> Result {
        task.info("closed");
        Ok(())
    }
}

shamal::export!(Spout: Numbers);
