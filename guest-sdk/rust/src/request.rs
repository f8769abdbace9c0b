//! Outbound HTTP requests.

use crate::writer::Writer;
use crate::{Encode, Response, Result, fields, host};
use std::time::Duration;

/// An HTTP request. Any method of a component may send one.
///
/// ```no_run
/// # use shamal::{Request, Result, escape};
/// # fn name(user: &str, token: &str) -> Result<String> {
/// let url = format!("https://example.com/users/{}", escape(user));
/// let response = Request::get(url).header("Authorization", token).fetch()?;
/// Ok(response.error_for_status()?.text()?.to_owned())
/// # }
/// ```
// It is not `Debug`, because a URL or a header may hold a secret.
#[derive(Clone)]
#[must_use = "a request does nothing until it is sent"]
pub struct Request {
    method: String,
    url: String,
    headers: Vec<(String, String)>,
    body: Vec<u8>,
    timeout_ms: u32,
}

impl Request {
    /// Starts a request with any method.
    pub fn new(method: impl Into<String>, url: impl Into<String>) -> Self {
        let (method, url) = (method.into(), url.into());
        Self { method, url, headers: Vec::new(), body: Vec::new(), timeout_ms: 0 }
    }

    /// Starts a GET.
    pub fn get(url: impl Into<String>) -> Self {
        Self::new("GET", url)
    }

    /// Starts a POST.
    pub fn post(url: impl Into<String>) -> Self {
        Self::new("POST", url)
    }

    /// Sets a header, in place of any with that name.
    pub fn header(mut self, name: impl Into<String>, value: impl Into<String>) -> Self {
        let name = name.into();
        self.headers.retain(|(other, _)| !other.eq_ignore_ascii_case(&name));
        self.headers.push((name, value.into()));
        self
    }

    /// Sets the body, from text or bytes.
    pub fn body(self, body: impl Into<Vec<u8>>) -> Self {
        Self { body: body.into(), ..self }
    }

    /// Bounds the whole exchange. Zero is the default of 10 s, and the host allows 60 s at most.
    pub fn timeout(self, timeout: Duration) -> Self {
        let timeout_ms = timeout.as_nanos().div_ceil(1_000_000).try_into().unwrap_or(u32::MAX);
        Self { timeout_ms, ..self }
    }

    /// Sends the request and waits. Any status is a response.
    ///
    /// The error rejects a tuple if the request is malformed or past a limit, and is
    /// `unavailable` if the server cannot be reached in time or is not granted.
    pub fn fetch(&self) -> Result<Response> {
        self.send().wait()
    }

    /// Starts the request and does not wait. An instance may have 256 pending.
    pub fn send(&self) -> Pending {
        Pending(self.start())
    }

    pub(crate) fn start(&self) -> Handle {
        let mut encoded = Vec::new();
        let mut to = Writer::new(&mut encoded);
        let request = fields! {
            "url": self.url,
            "method": self.method,
            "headers": self.headers,
            "body": self.body,
            "timeout_ms": self.timeout_ms,
        };
        request.encode(&mut to);
        to.commit();
        host::http_send(&encoded)
    }
}

/// The host's name for a request. It has no `Drop`, which every guest would have to import.
pub type Handle = u32;

/// A request in flight, which may be kept for a later call. Dropping it cancels the request.
#[derive(Debug)]
#[must_use = "dropping a pending request cancels it"]
pub struct Pending(Handle);

impl Pending {
    /// Waits for the result, as [`Request::fetch`] does.
    pub fn wait(self) -> Result<Response> {
        let handle = std::mem::ManuallyDrop::new(self).0;
        Response::new(host::http_result(handle).into())
    }
}

impl Drop for Pending {
    fn drop(&mut self) {
        host::http_cancel(self.0);
    }
}

/// Percent-escapes text for one segment of a URL's path, or one name or value of its query.
///
/// ```
/// assert_eq!(shamal::escape("a-b/c d?é=~"), "a-b%2Fc%20d%3F%C3%A9%3D~");
/// ```
pub fn escape(text: impl AsRef<[u8]>) -> String {
    let digit = |n: u8| char::from(b"0123456789ABCDEF"[usize::from(n)]);
    let mut escaped = String::new();
    for &byte in text.as_ref() {
        if byte.is_ascii_alphanumeric() || b"-._~".contains(&byte) {
            escaped.push(byte.into());
        } else {
            escaped.extend(['%', digit(byte >> 4), digit(byte & 15)]);
        }
    }
    escaped
}
