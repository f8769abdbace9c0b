//! A component's declared outputs.

use crate::abi::op;
use crate::records::Records;
use crate::{Encode, fields};

/// A named output. A component lists its own in `STREAMS`.
#[derive(Clone, Copy, Debug)]
pub struct Stream {
    pub(crate) name: &'static str,
    fields: Option<&'static [&'static str]>,
}

impl Stream {
    /// The stream `default`, where an emit goes unless it names another.
    pub const DEFAULT: Self = Self::new("default");

    /// Declares a stream.
    pub const fn new(name: &'static str) -> Self {
        Self { name, fields: None }
    }

    /// Declares its fields, which lets `shamal validate` check groupings.
    pub const fn fields(self, fields: &'static [&'static str]) -> Self {
        Self { fields: Some(fields), ..self }
    }
}

pub fn describe(kind: &str, streams: &[Stream], state: bool) {
    let mut records = Records::default();
    records.write(op::DESCRIPTION, 0, 0, |to| {
        to.map(2 + usize::from(state));
        if state {
            to.str("state");
            true.encode(to);
        }
        for text in ["kind", kind, "streams"] {
            to.str(text);
        }
        to.array(streams.len());
        for stream in streams {
            match stream.fields {
                Some(names) => fields! { "name": stream.name, "fields": names }.encode(to),
                None => fields! { "name": stream.name }.encode(to),
            }
        }
    });
    records.flush();
}
