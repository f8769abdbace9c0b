//! Shamal's spouts and bolts, in Rust.
//!
//! A guest is a library crate that implements [`Bolt`], [`RichBolt`] or [`Spout`], and names
//! that type in [`export!`]. `shamal build` makes the module.
//!
//! ```
//! use shamal::{Bolt, Output, Result, Stream, Task, Tuple, fields};
//!
//! struct Split;
//!
//! impl Bolt for Split {
//!     const STREAMS: &[Stream] = &[Stream::DEFAULT.fields(&["word"])];
//!
//!     fn open(_: &mut Task) -> Result<Self> {
//!         Ok(Split)
//!     }
//!
//!     fn execute(&mut self, input: Tuple, out: &mut Output) -> Result {
//!         for word in input.get::<&str>("line")?.split_whitespace() {
//!             out.emit(fields! { "word": word });
//!         }
//!         Ok(())
//!     }
//! }
//!
//! shamal::export!(Bolt: Split);
//! ```
//!
//! The crate knows the guest ABI and nothing of the engine behind it. It has no dependencies
//! unless its `serde` feature is on.

#![warn(missing_docs, clippy::undocumented_unsafe_blocks)]

mod abi;
mod ahead;
mod batch;
mod bolt;
mod decode;
mod encode;
mod error;
mod export;
mod fields;
mod host;
mod metrics;
mod reader;
mod records;
mod request;
mod response;
mod rich;
mod route;
#[cfg(feature = "serde")]
mod serde;
mod spout;
mod state;
mod stream;
mod task;
#[cfg(test)]
mod tests;
mod tuple;
mod value;
mod writer;

#[cfg(feature = "serde")]
pub use crate::serde::Serde;
pub use bolt::{Bolt, Output};
pub use decode::Decode;
pub use encode::Encode;
pub use error::{Error, Result};
pub use fields::Fields;
pub use request::{Pending, Request, escape};
pub use response::Response;
pub use rich::{Held, RichBolt, RichOutput};
pub use route::Route;
pub use spout::{Message, Next, Outcome, Source, Spout};
pub use state::{Keys, State};
pub use stream::Stream;
pub use task::{Input, Task};
pub use tuple::Tuple;
pub use value::{Raw, Value};

/// What the macros expand to. It may change in any release.
#[doc(hidden)]
pub mod __private {
    pub use crate::bolt::Running as Bolt;
    pub use crate::export::call;
    pub use crate::fields::{End, Field, List, Rest};
    pub use crate::rich::Running as RichBolt;
    pub use crate::spout::Running as Spout;
}
