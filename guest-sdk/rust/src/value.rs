//! Values whose type is not known in advance.

use crate::decode::elements;
use crate::reader::{Item, Reader};
use crate::writer::Writer;
use crate::{Decode, Encode, Result};
use std::fmt;

/// Any msgpack value, in memory of its own.
#[derive(Clone, Debug, PartialEq)]
pub enum Value {
    /// Nil.
    Nil,
    /// A boolean.
    Bool(bool),
    /// An integer.
    Int(i64),
    /// An integer. One that is read is a `Uint` only if it is too large to be an `Int`.
    Uint(u64),
    /// A float of either width.
    Float(f64),
    /// Text. Reading a string that is not UTF-8 is an error.
    String(String),
    /// Binary.
    Bytes(Vec<u8>),
    /// An array.
    Array(Vec<Value>),
    /// A map's keys and values, in order.
    Map(Vec<(Value, Value)>),
    /// An extension, such as a timestamp: its type code and its data.
    Ext(i8, Vec<u8>),
}

impl Decode<'_> for Value {
    fn decode(from: &mut Reader) -> Result<Self> {
        let mut start = *from;
        Ok(match from.item() {
            Item::Nil => Value::Nil,
            Item::Bool(value) => Value::Bool(value),
            Item::Uint(n) => i64::try_from(n).map_or(Value::Uint(n), Value::Int),
            Item::Negative(n) => Value::Int(n),
            Item::Float(n) => Value::Float(n),
            Item::Str(_) => Value::String(String::decode(&mut start)?),
            Item::Bin(bytes) => Value::Bytes(bytes.to_vec()),
            Item::Ext(code, data) => Value::Ext(code, data.to_vec()),
            Item::Array(count) => Value::Array(elements(from, count)?),
            Item::Map(count) => {
                let entries = (0..count).map(|_| Ok((Self::decode(from)?, Self::decode(from)?)));
                Value::Map(entries.collect::<Result<_>>()?)
            }
        })
    }
}

impl Encode for Value {
    fn encode(&self, to: &mut Writer) {
        match self {
            Value::Nil => ().encode(to),
            Value::Bool(value) => value.encode(to),
            Value::Int(n) => n.encode(to),
            Value::Uint(n) => n.encode(to),
            Value::Float(n) => n.encode(to),
            Value::String(text) => text.encode(to),
            Value::Bytes(bytes) => bytes.encode(to),
            Value::Ext(code, data) => to.ext(*code, data),
            Value::Array(elements) => elements.encode(to),
            Value::Map(entries) => {
                to.map(entries.len());
                for (key, value) in entries {
                    key.encode(to);
                    value.encode(to);
                }
            }
        }
    }
}

/// Any value, borrowed and not decoded. Emitting it copies its bytes.
#[derive(Clone, Copy)]
pub struct Raw<'a>(&'a [u8]);

impl<'a> Raw<'a> {
    #[inline(always)]
    pub(crate) fn next(from: &mut Reader<'a>) -> Self {
        Raw(from.value())
    }

    /// Reads the value as a `T`. The error rejects a tuple.
    pub fn decode<T: Decode<'a>>(self) -> Result<T> {
        T::decode(&mut Reader(self.0)).map_err(|e| e.about(format_args!("a value")))
    }

    /// Returns the value's msgpack.
    pub fn as_bytes(self) -> &'a [u8] {
        self.0
    }
}

impl<'a> Decode<'a> for Raw<'a> {
    #[inline(always)]
    fn decode(from: &mut Reader<'a>) -> Result<Self> {
        Ok(Raw::next(from))
    }
}

impl Encode for Raw<'_> {
    #[inline(always)]
    fn encode(&self, to: &mut Writer) {
        to.bytes(self.0);
    }

    #[inline(always)]
    fn bound(&self) -> Option<u64> {
        Some(self.0.len() as u64)
    }
}

impl fmt::Debug for Raw<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match Raw::decode::<Value>(*self) {
            Ok(value) => value.fmt(f),
            Err(_) => self.0.fmt(f),
        }
    }
}
