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
    ($([$($generics:tt)*] $type:ty: |$value:pat_param, $to:ident| $body:expr;)*) => {$(
        impl<$($generics)*> Encode for $type {
            #[inline(always)]
            fn encode(&self, $to: &mut Writer) {
                let $value = self;
                $body
            }
        }
    )*};
}

encode! {
    [] (): |_, to| to.put([0xc0]);
    [] bool: |&b, to| to.put([0xc2 | u8::from(b)]);
    [] i8: |&n, to| to.int(n.into());
    [] i16: |&n, to| to.int(n.into());
    [] i32: |&n, to| to.int(n.into());
    [] i64: |&n, to| to.int(n);
    [] isize: |&n, to| to.int(n as i64);
    [] u16: |&n, to| to.uint(n.into());
    [] u32: |&n, to| to.uint(n.into());
    [] u64: |&n, to| to.uint(n);
    [] usize: |&n, to| to.uint(n as u64);
    [] f32: |&n, to| to.float(n.into());
    [] f64: |&n, to| to.float(n);
    [] str: |text, to| to.str(text);
    [] String: |text, to| to.str(text);
    [T: Encode] [T]: |slice, to| T::encode_slice(slice, to);
    [T: Encode] Vec<T>: |slice, to| T::encode_slice(slice, to);
    [T: Encode, const N: usize] [T; N]: |slice, to| T::encode_slice(slice, to);
    [T: Encode + ?Sized] &T: |value, to| T::encode(value, to);
    [T: Encode + ?Sized] &mut T: |value, to| T::encode(value, to);
    [T: Encode + ?Sized] Box<T>: |value, to| T::encode(value, to);
    [T: Encode + ToOwned + ?Sized] Cow<'_, T>: |value, to| T::encode(value, to);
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
