//! A tuple, read in place.

use crate::decode::mistyped;
use crate::reader::{Item, Reader, is_name};
use crate::writer::Writer;
use crate::{Decode, Encode, Error, Fields, Raw, Result};
use std::borrow::Cow;
use std::fmt;

/// A map of field name to value, borrowed from the batch that it came in.
#[derive(Clone, Copy)]
pub struct Tuple<'a>(pub(crate) &'a [u8]);

impl<'a> Tuple<'a> {
    /// Reads a field as any type that is [`Decode`]. `&str` and `&[u8]` copy nothing.
    ///
    /// The error for a missing or mistyped field names it, and rejects the tuple.
    #[inline(always)]
    pub fn get<T: Decode<'a>>(self, name: &str) -> Result<T> {
        match self.find(name) {
            Some(mut value) => T::decode(&mut value).map_err(|error| error.in_field(name)),
            None => T::missing().ok_or_else(|| self.lacks(name)),
        }
    }

    /// Returns each field's name and value, in order.
    pub fn iter(self) -> impl Iterator<Item = (Cow<'a, str>, Raw<'a>)> {
        let mut reader = Reader(self.0);
        (0..reader.map())
            .map(move |_| (String::from_utf8_lossy(reader.key()), Raw::next(&mut reader)))
    }

    /// Returns the tuple's msgpack.
    pub fn as_bytes(self) -> &'a [u8] {
        self.0
    }

    #[inline(always)]
    fn find(self, name: &str) -> Option<Reader<'a>> {
        let mut reader = Reader(self.0);
        for _ in 0..reader.map() {
            if is_name(reader.key(), name) {
                return Some(reader);
            }
            reader.value();
        }
        None
    }

    #[cold]
    fn lacks(self, name: &str) -> Error {
        const MAX_NAMES: usize = 16;
        let mut found = String::new();
        for (i, (name, _)) in self.iter().take(MAX_NAMES + 1).enumerate() {
            found += if i == 0 { "" } else { ", " };
            found += if i < MAX_NAMES { &name } else { "..." };
        }
        let found = if found.is_empty() { "no fields" } else { &found };
        Error::reject(format_args!("is missing (found: {found})")).in_field(name)
    }
}

impl<'a> Decode<'a> for Tuple<'a> {
    fn decode(from: &mut Reader<'a>) -> Result<Self> {
        let start = from.0;
        let count = match from.item() {
            Item::Map(count) => count,
            other => return Err(mistyped(other.kind(), "a map")),
        };
        for _ in 0..count {
            let Item::Str(_) = from.item() else {
                return Err(Error::reject("has a key that is not a string"));
            };
            from.value();
        }
        Ok(Tuple(&start[..start.len() - from.0.len()]))
    }
}

impl Encode for Tuple<'_> {
    #[inline(always)]
    fn encode(&self, to: &mut Writer) {
        to.bytes(self.0);
    }

    #[inline(always)]
    fn bound(&self) -> Option<u64> {
        Some(self.0.len() as u64)
    }
}

impl Fields for Tuple<'_> {}

impl fmt::Debug for Tuple<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_map().entries(self.iter()).finish()
    }
}
