//! The bolt of the conformance suite that sends requests.

use shamal::{Bolt, Error, Output, Request, Result, Stream, Task, Tuple, escape, fields};
use std::time::Duration;

struct Http;

impl Bolt for Http {
    const STREAMS: &[Stream] = &[Stream::DEFAULT, Stream::new("side").fields(&["value"])];

    fn open(task: &mut Task) -> Result<Self> {
        if let Some(why) = task.config().get::<Option<&str>>("refuse")? {
            return Err(why.into());
        }
        Ok(Http)
    }

    fn request(&mut self, input: Tuple, _: &mut Task) -> Result<Option<Request>> {
        match input.get("op")? {
            "ahead" | "ignore" => request_of(input).map(Some),
            "refuse" => Err(Error::reject("refused")),
            _ => Ok(None),
        }
    }

    fn execute(&mut self, input: Tuple, out: &mut Output) -> Result {
        let result = match input.get("op")? {
            "ahead" => out.response(),
            "fetch" => request_of(input)?.fetch(),
            "pair" => {
                let request = request_of(input)?;
                let (first, _second) = (request.send(), request.send());
                first.wait()
            }
            "ignore" | "none" => return Ok(()),
            op => panic!("op {op} must not be executed"),
        };
        let response = result?.error_for_status()?;
        out.emit(fields! {
            "status": response.status(),
            "reply": response.header("X-Reply").unwrap_or(""),
            "body": response.bytes(),
        });
        Ok(())
    }

    fn close(&mut self, task: &mut Task) -> Result {
        task.info("closed");
        Ok(())
    }
}

fn request_of(input: Tuple) -> Result<Request> {
    let method: &str = input.get("method")?;
    let url = input.get::<String>("url")? + &escape(input.get::<&str>("text")?);
    Ok(Request::new(method, url)
        .header("X-Note", input.get::<&str>("note")?)
        .body(input.get::<&[u8]>("body")?)
        .timeout(Duration::from_millis(input.get("timeout_ms")?)))
}

shamal::export!(Bolt: Http);
