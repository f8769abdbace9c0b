//! The rich bolt of the conformance suite.

use shamal::{Error, Held, Result, RichBolt, RichOutput, Stream, Task, fields};

struct Rich {
    kept: Vec<Held>,
}

impl Rich {
    fn join(&mut self, out: &mut RichOutput) -> Result {
        let names: Vec<&str> = self.kept.iter().map(|t| t.get("name")).collect::<Result<_>>()?;
        out.anchor(&self.kept).emit(fields! { "names": names });
        self.kept.drain(..).for_each(|tuple| out.ack(tuple));
        Ok(())
    }

    fn fail(&mut self, last: Held, out: &mut RichOutput, cause: fn(String) -> Error) -> Result {
        for tuple in self.kept.drain(..).chain([last]) {
            let error = cause(tuple.get("name")?);
            out.fail(tuple, error);
        }
        Ok(())
    }
}

impl RichBolt for Rich {
    const STREAMS: &[Stream] = &[Stream::DEFAULT, Stream::new("side").fields(&["value"])];

    fn open(task: &mut Task) -> Result<Self> {
        if let Some(why) = task.config().get::<Option<&str>>("refuse")? {
            return Err(why.into());
        }
        Ok(Rich { kept: Vec::new() })
    }

    fn execute(&mut self, input: Held, out: &mut RichOutput) -> Result {
        match input.get("op")? {
            "hold" => self.kept.push(input),
            "join" => {
                self.kept.push(input);
                self.join(out)?;
            }
            "extend" => {
                self.tick(out)?;
                out.ack(input);
            }
            "error" => self.fail(input, out, Error::new)?,
            "reject" => self.fail(input, out, Error::reject)?,
            "unavailable" => self.fail(input, out, Error::unavailable)?,
            "unanchored" => {
                out.unanchored().emit(fields! { "value": 1 });
                out.ack(input);
            }
            "direct" => {
                out.anchor([&input]).stream("side").direct(1).emit(fields! { "value": 1 });
                out.ack(input);
            }
            op => return Err(Error::reject(format_args!("unknown op {op}"))),
        }
        Ok(())
    }

    fn tick(&mut self, out: &mut RichOutput) -> Result {
        self.kept.iter().for_each(|tuple| out.extend(tuple));
        Ok(())
    }

    fn drain(&mut self, out: &mut RichOutput) -> Result {
        if self.kept.is_empty() { Ok(()) } else { self.join(out) }
    }

    fn finish(&mut self, out: &mut RichOutput) -> Result {
        out.unanchored().emit(fields! { "event": "finish" });
        Ok(())
    }

    fn close(&mut self, task: &mut Task) -> Result {
        task.info("closed");
        Ok(())
    }
}

shamal::export!(RichBolt: Rich);
