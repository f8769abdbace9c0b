//! Tuples and fields as serde's types.

use crate::reader::Reader;
use crate::writer::Writer;
use crate::{Decode, Encode, Error, Fields, Held, Result, Tuple};
use ::serde::{Deserialize, Serialize};
use std::io;

/// Makes a serde type a tuple or a field: `out.emit(Serde(&order))`, or
/// `let Serde(address) = input.get("address")?`.
///
/// Structs are maps, and types with a readable form, such as addresses, use it. Emitting panics
/// if `Serialize` fails, or makes a tuple that is not a map.
#[derive(Clone, Copy, Debug)]
pub struct Serde<T>(pub T);

impl<'a> Tuple<'a> {
    /// Reads the whole tuple as a serde type, which may borrow from it.
    ///
    /// The error names the field, and rejects the tuple.
    pub fn deserialize<T: Deserialize<'a>>(self) -> Result<T> {
        deserialize(self.0).map_err(|(path, error)| match path {
            Some(path) => Error::reject(format_args!("is wrong: {error}")).in_field(&path),
            None => Error::reject(error),
        })
    }
}

impl Held {
    /// Reads the whole tuple, as [`Tuple::deserialize`] does.
    pub fn deserialize<'a, T: Deserialize<'a>>(&'a self) -> Result<T> {
        self.tuple().deserialize().map_err(|error| error.in_tuple(self.id))
    }
}

impl<'a, T: Deserialize<'a>> Decode<'a> for Serde<T> {
    fn decode(from: &mut Reader<'a>) -> Result<Self> {
        deserialize(from.value()).map(Serde).map_err(|(path, error)| match path {
            Some(path) => Error::reject(format_args!("is wrong at \"{path}\": {error}")),
            None => Error::reject(format_args!("is wrong: {error}")),
        })
    }
}

/// An error, and the path to it unless it is at the top.
type Located = (Option<String>, rmp_serde::decode::Error);

fn deserialize<'a, T: Deserialize<'a>>(bytes: &'a [u8]) -> Result<T, Located> {
    let reader = || rmp_serde::Deserializer::from_read_ref(bytes).with_human_readable();
    // Tracking the path allocates for each key, so only a failure pays for it.
    T::deserialize(&mut reader()).or_else(|_| {
        serde_path_to_error::deserialize(&mut reader()).map_err(|error| {
            let path = error.path();
            (path.iter().next().map(|_| path.to_string()), error.into_inner())
        })
    })
}

impl<T: Serialize> Encode for Serde<T> {
    fn encode(&self, to: &mut Writer) {
        let mut writer =
            rmp_serde::Serializer::new(Sink(to)).with_struct_map().with_human_readable();
        if let Err(error) = self.0.serialize(&mut writer) {
            panic!("cannot serialize {}: {error}", std::any::type_name::<T>());
        }
    }
}

impl<T: Serialize> Fields for Serde<T> {
    fn encode_tuple(&self, to: &mut Writer) {
        let start = to.len();
        self.encode(to);
        assert!(
            matches!(to.written().get(start), Some(0x80..=0x8f | 0xde | 0xdf)),
            "cannot emit {}: a tuple must be a struct with named fields, or a map",
            std::any::type_name::<T>()
        );
    }
}

struct Sink<'a, 'b>(&'a mut Writer<'b>);

impl io::Write for Sink<'_, '_> {
    #[inline]
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.write_all(bytes).map(|()| bytes.len())
    }

    #[inline]
    fn write_all(&mut self, bytes: &[u8]) -> io::Result<()> {
        self.0.bytes(bytes);
        Ok(())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
