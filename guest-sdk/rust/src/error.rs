//! Failures, and what each asks of the engine.

use crate::abi::{Cause, NO_TUPLE};
use std::fmt::{self, Display};

/// The result of a component's method.
pub type Result<T = (), E = Error> = std::result::Result<T, E>;

/// Why a tuple failed, or why a component cannot go on.
///
/// `?` makes one of any error or string, as [`Error::new`] does. That is why it does not
/// implement [`std::error::Error`] itself.
#[derive(Debug)]
pub struct Error(pub(crate) Box<Failure>);

#[derive(Debug)]
pub(crate) struct Failure {
    pub cause: Cause,
    pub reason: String,
    /// The held tuple that has a bad field, if that is the reason.
    pub tuple: u64,
}

impl Error {
    /// Fails a tuple. Its message is replayed, up to `max_attempts`.
    pub fn new(reason: impl Display) -> Self {
        Self::with(Cause::Error, &reason)
    }

    /// Fails a tuple for good. Its message becomes a dead letter at once.
    pub fn reject(reason: impl Display) -> Self {
        Self::with(Cause::Reject, &reason)
    }

    /// Says that something the bolt depends on is down. The message is replayed with back-off,
    /// at no cost in attempts.
    pub fn unavailable(reason: impl Display) -> Self {
        Self::with(Cause::Unavailable, &reason)
    }

    #[cold]
    fn with(cause: Cause, reason: &dyn Display) -> Self {
        Self(Box::new(Failure { cause, reason: reason.to_string(), tuple: NO_TUPLE }))
    }

    /// Puts its subject before a reason such as "is not UTF-8".
    #[cold]
    pub(crate) fn about(mut self, subject: fmt::Arguments) -> Self {
        self.0.reason = format!("{subject} {}", self.0.reason);
        self
    }

    #[cold]
    pub(crate) fn in_field(self, name: &str) -> Self {
        self.about(format_args!("field \"{name}\""))
    }

    #[cold]
    pub(crate) fn in_cell(self, name: &str) -> Self {
        self.about(format_args!("cell \"{name}\""))
    }

    pub(crate) fn in_tuple(mut self, id: u64) -> Self {
        self.0.tuple = id;
        self
    }

    /// Returns the reason, cut to a length that suits a log or a dead letter.
    pub(crate) fn brief(&self) -> &str {
        const MAX_REASON: usize = 4 << 10;
        let reason = &self.0.reason;
        (0..=MAX_REASON.min(reason.len())).rev().find_map(|end| reason.get(..end)).unwrap_or("")
    }
}

impl Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.0.reason)
    }
}

impl<E: Into<Box<dyn std::error::Error>>> From<E> for Error {
    #[cold]
    fn from(error: E) -> Self {
        let error = error.into();
        let chain = std::iter::successors(Some(&*error), |error| error.source());
        Self::new(chain.map(ToString::to_string).collect::<Vec<_>>().join(": "))
    }
}
