//! The tuples that can be emitted. `fields!` makes a list in the type system, so that a
//! tuple's shape costs nothing at run time.

use crate::encode::MAX_HEAD;
use crate::reader::{Reader, is_name};
use crate::writer::Writer;
use crate::{Encode, Tuple};

/// What can be emitted: [`fields!`](crate::fields!), a [`Tuple`], a slice or `Vec` of
/// (name, value) pairs, or a `Serde` of a struct or a map. Only this crate implements it.
#[diagnostic::on_unimplemented(
    note = "emit `fields! {{ \"name\": value }}`, or wrap a struct in shamal::Serde"
)]
pub trait Fields: Encode {
    #[doc(hidden)]
    #[inline(always)]
    fn encode_tuple(&self, to: &mut Writer) {
        self.encode(to);
    }
}

impl<T: Fields + ?Sized> Fields for &T {
    #[inline(always)]
    fn encode_tuple(&self, to: &mut Writer) {
        T::encode_tuple(self, to);
    }
}

impl<K: AsRef<str>, V: Encode> Fields for [(K, V)] {}

impl<K: AsRef<str>, V: Encode> Fields for Vec<(K, V)> {}

/// Makes a tuple to emit, or a map to put in one. It borrows its values, which are [`Encode`].
///
/// A last `..tuple` stands for that tuple's other fields, which are written first.
///
/// ```
/// # use shamal::{Output, Tuple, fields};
/// # fn execute(input: Tuple, out: &mut Output) {
/// out.emit(fields! { "word": "the", "seen": fields! { "today": 3 } });
/// out.emit(fields! { "total": 9.5, ..input });
/// # }
/// ```
#[macro_export]
macro_rules! fields {
    (@list) => { $crate::__private::End };
    (@list .. $rest:expr) => { $crate::__private::Rest($rest) };
    (@list $name:literal : $value:expr $(, $($more:tt)*)?) => {
        $crate::__private::Field { name: $name, value: &$value, next: $crate::fields!(@list $($($more)*)?) }
    };
    (@list $($other:tt)*) => { ::core::compile_error!("write each field as \"name\": value") };
    ($($list:tt)*) => { $crate::__private::List { first: $crate::fields!(@list $($list)*) } };
}

#[doc(hidden)]
pub struct List<L> {
    pub first: L,
}

#[doc(hidden)]
pub struct Field<'a, V: ?Sized, L> {
    pub name: &'static str,
    pub value: &'a V,
    pub next: L,
}

#[doc(hidden)]
pub struct End;

#[doc(hidden)]
pub struct Rest<'a>(pub Tuple<'a>);

/// A field and those after it.
pub trait Link {
    const COUNT: usize = 0;

    #[inline(always)]
    fn write(&self, _: &mut Writer) {}

    #[inline(always)]
    fn bound(&self) -> Option<u64> {
        Some(self.rest().map_or(0, |rest| rest.0.len() as u64))
    }

    #[inline(always)]
    fn names(&self, _: &[u8]) -> bool {
        false
    }

    #[inline(always)]
    fn rest(&self) -> Option<Tuple<'_>> {
        None
    }
}

impl Link for End {}

impl Link for Rest<'_> {
    #[inline(always)]
    fn rest(&self) -> Option<Tuple<'_>> {
        Some(self.0)
    }
}

impl<V: Encode + ?Sized, L: Link> Link for Field<'_, V, L> {
    const COUNT: usize = 1 + L::COUNT;

    #[inline(always)]
    fn write(&self, to: &mut Writer) {
        to.str(self.name);
        self.value.encode(to);
        self.next.write(to);
    }

    #[inline(always)]
    fn bound(&self) -> Option<u64> {
        Some(self.name.bound()? + V::bound(self.value)? + self.next.bound()?)
    }

    #[inline(always)]
    fn names(&self, key: &[u8]) -> bool {
        is_name(key, self.name) || self.next.names(key)
    }

    #[inline(always)]
    fn rest(&self) -> Option<Tuple<'_>> {
        self.next.rest()
    }
}

impl<L: Link> Encode for List<L> {
    #[inline(always)]
    fn encode(&self, to: &mut Writer) {
        if let Some(rest) = self.first.rest() {
            to.map(L::COUNT + others(rest, &self.first).count());
            others(rest, &self.first).for_each(|entry| to.bytes(entry));
        } else {
            to.map(L::COUNT);
        }
        self.first.write(to);
    }

    #[inline(always)]
    fn bound(&self) -> Option<u64> {
        Some(MAX_HEAD + self.first.bound()?)
    }
}

impl<L: Link> Fields for List<L> {}

/// Returns the bytes of each entry of `tuple` that `list` does not name.
#[inline(always)]
fn others<'a>(tuple: Tuple<'a>, list: &impl Link) -> impl Iterator<Item = &'a [u8]> {
    let mut reader = Reader(tuple.0);
    (0..reader.map()).filter_map(move |_| {
        let start = reader.0;
        let named = list.names(reader.key());
        reader.value();
        (!named).then(|| &start[..start.len() - reader.0.len()])
    })
}
