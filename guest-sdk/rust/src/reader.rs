//! Reads msgpack in place. The host has validated it, so bad structure is a panic.
//!
//! What is common is inlined and the rest is not, because a call is dear in WebAssembly.

use crate::abi::bytes_at;

/// A scalar, or the start of an array or a map.
#[derive(Clone, Copy)]
pub enum Item<'a> {
    Nil,
    Bool(bool),
    Uint(u64),
    Negative(i64),
    Float(f64),
    Str(&'a [u8]),
    Bin(&'a [u8]),
    Ext(i8, &'a [u8]),
    Array(usize),
    Map(usize),
}

impl Item<'_> {
    pub fn kind(self) -> &'static str {
        match self {
            Item::Nil => "nil",
            Item::Bool(_) => "a boolean",
            Item::Uint(_) | Item::Negative(_) => "an integer",
            Item::Float(_) => "a float",
            Item::Str(_) => "a string",
            Item::Bin(_) => "binary",
            Item::Ext(..) => "an extension",
            Item::Array(_) => "an array",
            Item::Map(_) => "a map",
        }
    }
}

/// The bytes from some value on.
#[derive(Clone, Copy)]
pub struct Reader<'a>(pub &'a [u8]);

impl<'a> Reader<'a> {
    /// Reads the next item, whatever it is.
    #[inline(never)]
    pub fn item(&mut self) -> Item<'a> {
        let signed = |n: i64| u64::try_from(n).map_or(Item::Negative(n), Item::Uint);
        let [tag] = self.array();
        match tag {
            0x00..=0x7f => Item::Uint(tag.into()),
            0x80..=0x8f => Item::Map((tag & 0x0f).into()),
            0x90..=0x9f => Item::Array((tag & 0x0f).into()),
            0xa0..=0xbf => Item::Str(self.take((tag & 0x1f).into())),
            0xc0 | 0xc1 => Item::Nil,
            0xc2 | 0xc3 => Item::Bool(tag == 0xc3),
            0xc4..=0xc6 => Item::Bin(self.sized(tag - 0xc4)),
            0xc7..=0xc9 => {
                let size = self.size(tag - 0xc7);
                self.ext(size)
            }
            0xca => Item::Float(f32::from_be_bytes(self.array()).into()),
            0xcb => Item::Float(f64::from_be_bytes(self.array())),
            0xcc..=0xce => Item::Uint(self.size(tag - 0xcc) as u64),
            0xcf => Item::Uint(u64::from_be_bytes(self.array())),
            0xd0 => signed(i8::from_be_bytes(self.array()).into()),
            0xd1 => signed(i16::from_be_bytes(self.array()).into()),
            0xd2 => signed(i32::from_be_bytes(self.array()).into()),
            0xd3 => signed(i64::from_be_bytes(self.array())),
            0xd4..=0xd8 => self.ext(1 << (tag - 0xd4)),
            0xd9..=0xdb => Item::Str(self.sized(tag - 0xd9)),
            0xdc | 0xdd => Item::Array(self.size(tag - 0xdb)),
            0xde | 0xdf => Item::Map(self.size(tag - 0xdd)),
            0xe0..=0xff => Item::Negative((tag as i8).into()),
        }
    }

    /// Calls [`Self::item`] on a copy, so that the caller's reader can stay in registers.
    #[inline(always)]
    pub fn rare(&mut self) -> Item<'a> {
        let mut copy = *self;
        let item = copy.item();
        *self = copy;
        item
    }

    /// Reads the next item, quickly if it is a short string.
    #[inline(always)]
    pub fn likely_str(&mut self) -> Item<'a> {
        let (size, rest) = match self.0 {
            [tag, rest @ ..] if tag & 0xe0 == 0xa0 => (tag & 0x1f, rest),
            [0xd9, size, rest @ ..] => (*size, rest),
            _ => return self.rare(),
        };
        self.0 = rest;
        Item::Str(self.take(size.into()))
    }

    /// Reads the next item, quickly if it is an unsigned integer of up to 32 bits.
    #[inline(always)]
    pub fn likely_uint(&mut self) -> Item<'a> {
        let (n, rest) = match *self.0 {
            [n @ 0..=0x7f, ref rest @ ..] | [0xcc, n, ref rest @ ..] => (n.into(), rest),
            [0xcd, a, b, ref rest @ ..] => (u16::from_be_bytes([a, b]).into(), rest),
            [0xce, a, b, c, d, ref rest @ ..] => (u32::from_be_bytes([a, b, c, d]).into(), rest),
            _ => return self.rare(),
        };
        self.0 = rest;
        Item::Uint(n)
    }

    /// Reads the start of a map, and returns how many entries it has.
    #[inline(always)]
    pub fn map(&mut self) -> usize {
        match self.array() {
            [tag @ ..0xde] => (tag & 0x0f).into(),
            [tag] => self.size(tag - 0xdd),
        }
    }

    /// Reads the key of a tuple's field.
    #[inline(always)]
    pub fn key(&mut self) -> &'a [u8] {
        match self.likely_str() {
            Item::Str(key) => key,
            _ => unreachable!("a tuple's keys are strings"),
        }
    }

    /// Passes one whole value, and returns its bytes.
    #[inline(always)]
    pub fn value(&mut self) -> &'a [u8] {
        self.take(match self.0[0] {
            0x00..=0x7f => 1,
            tag @ 0xa0..=0xbf => 1 + usize::from(tag & 0x1f),
            _ => size_of_value(self.0),
        })
    }

    #[inline(always)]
    fn take(&mut self, size: usize) -> &'a [u8] {
        let (taken, rest) = self.0.split_at(size);
        self.0 = rest;
        taken
    }

    #[inline(always)]
    fn array<const N: usize>(&mut self) -> [u8; N] {
        bytes_at(self.take(N), 0)
    }

    /// Reads a number of 2 to the power `width` bytes.
    #[inline(always)]
    fn size(&mut self, width: u8) -> usize {
        match width {
            0 => u8::from_be_bytes(self.array()).into(),
            1 => u16::from_be_bytes(self.array()).into(),
            _ => u32::from_be_bytes(self.array()) as usize,
        }
    }

    #[inline(always)]
    fn sized(&mut self, width: u8) -> &'a [u8] {
        let size = self.size(width);
        self.take(size)
    }

    fn ext(&mut self, size: usize) -> Item<'a> {
        Item::Ext(i8::from_be_bytes(self.array()), self.take(size))
    }
}

#[inline(never)]
fn size_of_value(data: &[u8]) -> usize {
    let (mut reader, mut left) = (Reader(data), 1);
    while left > 0 {
        left -= 1;
        match reader.likely_str() {
            Item::Array(count) => left += count,
            Item::Map(count) => left += 2 * count,
            _ => {}
        }
    }
    data.len() - reader.0.len()
}

/// Compares a key with a name. For a literal name this folds to a load or two, where `==` may
/// call `memcmp`.
#[inline(always)]
pub fn is_name(key: &[u8], name: &str) -> bool {
    let name = name.as_bytes();
    if key.len() != name.len() {
        return false;
    }
    let short = |data, at| u32::from_ne_bytes(bytes_at(data, at));
    let long = |data, at| u64::from_ne_bytes(bytes_at(data, at));
    match name.len() {
        n @ 1..4 => key[0] == name[0] && key[n / 2] == name[n / 2] && key[n - 1] == name[n - 1],
        n @ 4..8 => short(key, 0) == short(name, 0) && short(key, n - 4) == short(name, n - 4),
        n @ 8..=16 => long(key, 0) == long(name, 0) && long(key, n - 8) == long(name, n - 8),
        _ => key == name,
    }
}

/// Checks text, with a short cut for ASCII: `str::from_utf8` goes byte by byte up to an aligned
/// address, and again at the end.
#[inline(always)]
pub fn utf8(text: &[u8]) -> Option<&str> {
    let bits = match text.len() {
        0 => 0,
        n @ 1..4 => (text[0] | text[n / 2] | text[n - 1]).into(),
        n @ 4..8 => {
            let word = |at| u32::from_ne_bytes(bytes_at(text, at));
            (word(0) | word(n - 4)).into()
        }
        n => {
            let word = |from| u64::from_ne_bytes(bytes_at(from, 0));
            text.chunks_exact(8).fold(word(&text[n - 8..]), |bits, chunk| bits | word(chunk))
        }
    };
    if bits & 0x8080_8080_8080_8080 != 0 {
        return std::str::from_utf8(text).ok();
    }
    // SAFETY: no byte has its top bit set, and ASCII is UTF-8.
    Some(unsafe { std::str::from_utf8_unchecked(text) })
}
