//! The types that a field can be read as.

use crate::reader::{Item, Reader, utf8};
use crate::{Error, Result};

/// A type that a field can be read as. Those with a lifetime borrow from the tuple.
///
/// | Rust | Field |
/// |---|---|
/// | `&str`, `String` | A string or binary that is UTF-8 |
/// | `&[u8]`, `Vec<u8>` | A string or binary |
/// | Integers | A whole number that fits, `5.0` included |
/// | `f64`, `f32`; `bool` | Any number; a boolean |
/// | `Vec<T>` | An array |
/// | [`Tuple`](crate::Tuple) | A map whose keys are strings |
/// | `Option<T>` | Also nil, or missing |
/// | [`Value`](crate::Value), [`Raw`](crate::Raw) | Anything |
///
/// Only this crate implements it. Wrap a type of your own in `Serde`.
#[diagnostic::on_unimplemented(note = "wrap a type that implements Deserialize in shamal::Serde")]
pub trait Decode<'a>: Sized {
    /// Reads one whole value. An error's reason lacks its subject.
    #[doc(hidden)]
    fn decode(from: &mut Reader<'a>) -> Result<Self>;

    #[doc(hidden)]
    #[inline(always)]
    fn missing() -> Option<Self> {
        None
    }

    /// Lets a vector of bytes differ from other vectors.
    #[doc(hidden)]
    fn decode_vec(from: &mut Reader<'a>) -> Result<Vec<Self>> {
        match from.item() {
            Item::Array(count) => elements(from, count),
            other => Err(mistyped(other.kind(), "an array")),
        }
    }
}

pub(crate) fn elements<'a, T: Decode<'a>>(from: &mut Reader<'a>, count: usize) -> Result<Vec<T>> {
    let mut all = Vec::with_capacity(count);
    for i in 0..count {
        all.push(T::decode(from).map_err(|e| e.about(format_args!("element {i}")))?);
    }
    Ok(all)
}

#[cold]
pub(crate) fn mistyped(found: &str, wanted: &str) -> Error {
    Error::reject(format_args!("is {found}, not {wanted}"))
}

#[cold]
fn out_of_range(of: &str) -> Error {
    Error::reject(format_args!("is outside the range of {of}"))
}

impl<'a> Decode<'a> for &'a [u8] {
    #[inline(always)]
    fn decode(from: &mut Reader<'a>) -> Result<Self> {
        match from.likely_str() {
            Item::Str(bytes) | Item::Bin(bytes) => Ok(bytes),
            other => Err(mistyped(other.kind(), "a string")),
        }
    }
}

impl<'a> Decode<'a> for &'a str {
    #[inline(always)]
    fn decode(from: &mut Reader<'a>) -> Result<Self> {
        utf8(Decode::decode(from)?).ok_or_else(|| Error::reject("is not UTF-8"))
    }
}

impl Decode<'_> for String {
    fn decode(from: &mut Reader) -> Result<Self> {
        <&str>::decode(from).map(String::from)
    }
}

impl Decode<'_> for bool {
    #[inline]
    fn decode(from: &mut Reader) -> Result<Self> {
        match from.rare() {
            Item::Bool(value) => Ok(value),
            other => Err(mistyped(other.kind(), "a boolean")),
        }
    }
}

impl Decode<'_> for f64 {
    #[inline]
    fn decode(from: &mut Reader) -> Result<Self> {
        match from.rare() {
            Item::Float(n) => Ok(n),
            Item::Uint(n) => Ok(n as f64),
            Item::Negative(n) => Ok(n as f64),
            other => Err(mistyped(other.kind(), "a number")),
        }
    }
}

impl Decode<'_> for f32 {
    #[inline]
    fn decode(from: &mut Reader) -> Result<Self> {
        f64::decode(from).map(|n| n as f32)
    }
}

/// Reads what is not an integer as one. A float that is too large comes out too large.
#[cold]
fn whole_float(item: Item) -> Result<i128> {
    match item {
        Item::Float(n) if n == n.trunc() => Ok(n as i128),
        Item::Float(_) => Err(Error::reject("is not a whole number")),
        other => Err(mistyped(other.kind(), "an integer")),
    }
}

macro_rules! integers {
    ($($type:ty $({ $($more:tt)* })?),*) => {$(
        impl Decode<'_> for $type {
            #[inline(always)]
            fn decode(from: &mut Reader) -> Result<Self> {
                let fitted = match from.likely_uint() {
                    Item::Uint(n) => Self::try_from(n).ok(),
                    Item::Negative(n) => Self::try_from(n).ok(),
                    other => Self::try_from(whole_float(other)?).ok(),
                };
                fitted.ok_or_else(|| out_of_range(stringify!($type)))
            }

            $($($more)*)?
        }
    )*};
}

integers!(i8, i16, i32, i64, isize, u16, u32, u64, usize, u8 {
    fn decode_vec(from: &mut Reader) -> Result<Vec<u8>> {
        match from.item() {
            Item::Str(bytes) | Item::Bin(bytes) => Ok(bytes.to_vec()),
            Item::Array(count) => elements(from, count),
            other => Err(mistyped(other.kind(), "binary")),
        }
    }
});

impl<'a, T: Decode<'a>> Decode<'a> for Vec<T> {
    fn decode(from: &mut Reader<'a>) -> Result<Self> {
        T::decode_vec(from)
    }
}

impl<'a, T: Decode<'a>> Decode<'a> for Option<T> {
    #[inline(always)]
    fn decode(from: &mut Reader<'a>) -> Result<Self> {
        let [0xc0, rest @ ..] = from.0 else {
            return T::decode(from).map(Some);
        };
        from.0 = rest;
        Ok(None)
    }

    #[inline(always)]
    fn missing() -> Option<Self> {
        Some(None)
    }
}
