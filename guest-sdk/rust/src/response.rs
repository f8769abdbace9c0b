//! What a server answered.

use crate::abi::Cause;
use crate::{Error, Result, Tuple};
use std::fmt;
use std::rc::Rc;

/// An HTTP response, with any status. Its clones share one body.
#[derive(Clone)]
pub struct Response {
    status: u16,
    result: Rc<Vec<u8>>,
}

impl Response {
    /// Reads the host's result, which may be a failure.
    pub(crate) fn new(result: Rc<Vec<u8>>) -> Result<Self> {
        let map = Tuple(&result);
        let Some(reason) = map.get::<Option<&[u8]>>("error")? else {
            return Ok(Self { status: map.get("status")?, result });
        };
        let is_final = map.get::<u8>("cause")? == Cause::Reject as u8;
        let fail = if is_final { Error::reject } else { Error::unavailable };
        Err(fail(String::from_utf8_lossy(reason)))
    }

    /// Returns the status code.
    pub fn status(&self) -> u16 {
        self.status
    }

    /// Passes on a response whose status is 2xx. The error is `unavailable` for 408, 429 and 5xx,
    /// and rejects a tuple for any other status.
    pub fn error_for_status(self) -> Result<Self> {
        let fail = match self.status {
            200..300 => return Ok(self),
            408 | 429 | 500..600 => Error::unavailable,
            _ => Error::reject,
        };
        Err(fail(format!("the server answered with status {}", self.status)))
    }

    /// Returns a header, named in any case, if it is there and is UTF-8. Repeated values are
    /// joined by `, `.
    pub fn header(&self, name: &str) -> Option<&str> {
        let headers: Tuple = Tuple(&self.result).get("headers").ok()?;
        headers.get(&name.to_ascii_lowercase()).ok().flatten()
    }

    /// Returns the body.
    pub fn bytes(&self) -> &[u8] {
        Tuple(&self.result).get("body").unwrap_or_default()
    }

    /// Returns the body as text. If it is not UTF-8, the error rejects a tuple.
    pub fn text(&self) -> Result<&str> {
        std::str::from_utf8(self.bytes())
            .map_err(|_| Error::reject("the response's body is not UTF-8: read it as bytes"))
    }
}

impl fmt::Debug for Response {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_struct("Response").field("status", &self.status).finish_non_exhaustive()
    }
}
