//! The types that can be emitted.

use crate::writer::Writer;
use std::borrow::Cow;

/// A type that can be the value of a field.
///
/// | Rust | Field |
/// |---|---|
/// | `bool`, integers, floats, `str`, `String` | The same |
/// | A slice, array or `Vec` of `u8` | Binary |
/// | A slice or `Vec` of (name, value) pairs, [`fields!`](crate::fields!), [`Tuple`](crate::Tuple) | A map |
/// | Any other slice, array or `Vec` | An array |
/// | `None`, `()` | Nil |
/// | [`Value`](crate::Value), [`Raw`](crate::Raw), `Serde` | Whatever it holds |
///
/// Only this crate implements it. Wrap a type of your own in `Serde`.
#[diagnostic::on_unimplemented(note = "wrap a type that implements Serialize in shamal::Serde")]
pub trait Encode {
    #[doc(hidden)]
    fn encode(&self, to: &mut Writer);

    /// Returns the most bytes that `encode` writes, if that is cheap to know. Memory safety rests
    /// on it, which is why other crates cannot name `Writer` to implement this trait.
    #[doc(hidden)]
    #[inline(always)]
    fn bound(&self) -> Option<u64> {
        None
    }

    /// Lets a slice of bytes differ from other slices.
    #[doc(hidden)]
    #[inline]
    fn encode_slice(slice: &[Self], to: &mut Writer)
    where
        Self: Sized,
    {
        to.array(slice.len());
        for element in slice {
            element.encode(to);
        }
    }
}

macro_rules! encode {
    ($([$($generics:tt)*] $type:ty: |$value:pat_param, $to:ident| $body:expr $(, at most $bound:expr)?;)*) => {$(
        impl<$($generics)*> Encode for $type {
            #[inline(always)]
            fn encode(&self, $to: &mut Writer) {
                let $value = self;
                $body
            }

            $(
                #[inline(always)]
                #[allow(unused_variables)]
                fn bound(&self) -> Option<u64> {
                    let $value = self;
                    $bound
                }
            )?
        }
    )*};
}

/// The most bytes that a scalar takes, or that come before a string's own.
pub const MAX_HEAD: u64 = 9;

encode! {
    [] (): |_, to| to.put([0xc0]), at most Some(MAX_HEAD);
    [] bool: |&b, to| to.put([0xc2 | u8::from(b)]), at most Some(MAX_HEAD);
    [] i8: |&n, to| to.int(n.into()), at most Some(MAX_HEAD);
    [] i16: |&n, to| to.int(n.into()), at most Some(MAX_HEAD);
    [] i32: |&n, to| to.int(n.into()), at most Some(MAX_HEAD);
    [] i64: |&n, to| to.int(n), at most Some(MAX_HEAD);
    [] isize: |&n, to| to.int(n as i64), at most Some(MAX_HEAD);
    [] u16: |&n, to| to.uint(n.into()), at most Some(MAX_HEAD);
    [] u32: |&n, to| to.uint(n.into()), at most Some(MAX_HEAD);
    [] u64: |&n, to| to.uint(n), at most Some(MAX_HEAD);
    [] usize: |&n, to| to.uint(n as u64), at most Some(MAX_HEAD);
    [] f32: |&n, to| to.float(n.into()), at most Some(MAX_HEAD);
    [] f64: |&n, to| to.float(n), at most Some(MAX_HEAD);
    [] str: |text, to| to.str(text), at most Some(MAX_HEAD + text.len() as u64);
    [] String: |text, to| to.str(text), at most Some(MAX_HEAD + text.len() as u64);
    [T: Encode] [T]: |slice, to| T::encode_slice(slice, to);
    [T: Encode] Vec<T>: |slice, to| T::encode_slice(slice, to);
    [T: Encode, const N: usize] [T; N]: |slice, to| T::encode_slice(slice, to);
    [T: Encode + ?Sized] &T: |value, to| T::encode(value, to), at most T::bound(value);
    [T: Encode + ?Sized] &mut T: |value, to| T::encode(value, to), at most T::bound(value);
    [T: Encode + ?Sized] Box<T>: |value, to| T::encode(value, to), at most T::bound(value);
    [T: Encode + ToOwned + ?Sized] Cow<'_, T>: |value, to| T::encode(value, to), at most T::bound(value);
    [K: AsRef<str>, V: Encode] Vec<(K, V)>: |pairs, to| pairs.as_slice().encode(to);
}

impl Encode for u8 {
    #[inline(always)]
    fn encode(&self, to: &mut Writer) {
        to.uint((*self).into());
    }

    #[inline(always)]
    fn encode_slice(slice: &[u8], to: &mut Writer) {
        to.bin(slice);
    }
}

impl<T: Encode> Encode for Option<T> {
    #[inline(always)]
    fn encode(&self, to: &mut Writer) {
        match self {
            Some(value) => value.encode(to),
            None => ().encode(to),
        }
    }

    #[inline(always)]
    fn bound(&self) -> Option<u64> {
        self.as_ref().map_or(Some(MAX_HEAD), T::bound)
    }
}

impl<K: AsRef<str>, V: Encode> Encode for [(K, V)] {
    fn encode(&self, to: &mut Writer) {
        to.map(self.len());
        for (name, value) in self {
            to.str(name.as_ref());
            value.encode(to);
        }
    }
}
