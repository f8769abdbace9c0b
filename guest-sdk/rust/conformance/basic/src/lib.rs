//! The basic bolt of the conformance suite.

use shamal::{Bolt, Error, Output, Result, Stream, Task, Tuple, Value, fields};

struct Basic;

impl Bolt for Basic {
    const STREAMS: &[Stream] = &[Stream::DEFAULT, Stream::new("side").fields(&["value"])];

    fn open(task: &mut Task) -> Result<Self> {
        if let Some(why) = task.config().get::<Option<&str>>("refuse")? {
            return Err(why.into());
        }
        Ok(Basic)
    }

    fn execute(&mut self, input: Tuple, out: &mut Output) -> Result {
        let one = fields! { "value": 1 };
        match input.get("op")? {
            "echo" => out.emit(input),
            "rebuild" => out.emit(fields! { "value": input.get::<Value>("value")? }),
            "fields" => typed(input, out)?,
            "split" => {
                for word in input.get::<&str>("line")?.split(' ').filter(|word| !word.is_empty()) {
                    out.emit(fields! { "word": word });
                }
            }
            "fan" => {
                let pad = "x".repeat(input.get("size")?);
                for i in 0..input.get::<u64>("n")? {
                    out.emit(fields! { "i": i, "pad": pad });
                }
            }
            "side" => out.stream("side").emit(one),
            "direct" => out.stream("side").direct(input.get("task")?).emit(one),
            "unanchored" => out.unanchored().emit(one),
            "error" => return fail(input, out, Error::new),
            "reject" => return fail(input, out, Error::reject),
            "unavailable" => return fail(input, out, Error::unavailable),
            "log" => {
                let text: &str = input.get("text")?;
                out.debug(text);
                out.info(text);
                out.warn(text);
                out.error(text);
            }
            "metric" => {
                out.count("seen", 2.0);
                out.gauge("level", 7.5);
            }
            "context" => context(out)?,
            "panic" => explode(input.get("why")?),
            op => return Err(Error::reject(format_args!("unknown op {op}"))),
        }
        Ok(())
    }

    fn tick(&mut self, out: &mut Output) -> Result {
        out.emit(fields! { "event": "tick" });
        Ok(())
    }

    fn drain(&mut self, out: &mut Output) -> Result {
        out.emit(fields! { "event": "drain" });
        Ok(())
    }

    fn finish(&mut self, out: &mut Output) -> Result {
        out.emit(fields! { "event": "finish" });
        Ok(())
    }

    fn close(&mut self, task: &mut Task) -> Result {
        task.info("closed");
        Ok(())
    }
}

fn typed(input: Tuple, out: &mut Output) -> Result {
    out.emit(fields! {
        "s": input.get::<&str>("s")?,
        "i": input.get::<i64>("i")?,
        "u": input.get::<u64>("u")?,
        "f": input.get::<f64>("f")?,
        "b": input.get::<bool>("b")?,
        "y": input.get::<&[u8]>("y")?,
    });
    Ok(())
}

fn fail<'a>(input: Tuple<'a>, out: &mut Output, cause: fn(&'a str) -> Error) -> Result {
    out.emit(fields! { "value": 1 });
    Err(cause(input.get("why")?))
}

fn context(out: &mut Output) -> Result {
    let from = out.input().ok_or("the tuple has no input")?;
    out.emit(fields! {
        "topology": out.topology(),
        "component": out.component(),
        "task": out.index(),
        "tasks": out.tasks(),
        "direct_tasks": out.direct_tasks("side"),
        "greeting": out.config().get::<&str>("greeting")?,
        "from": from.component,
        "stream": from.stream,
    });
    Ok(())
}

#[inline(never)]
fn explode(why: &str) {
    panic!("{why}");
}

shamal::export!(Bolt: Basic);
