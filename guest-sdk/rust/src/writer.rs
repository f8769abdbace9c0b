//! Appends bytes and msgpack to a buffer.

/// The end of a buffer.
///
/// It copies the vector's parts, so that once its methods are inlined they stay in registers.
/// Nothing is appended until [`Writer::commit`].
pub struct Writer<'a> {
    buffer: &'a mut Vec<u8>,
    start: *mut u8,
    /// Every byte before this one is initialised.
    len: usize,
    capacity: usize,
    /// Says that there is room for all that will be written. Inlining makes it a constant.
    reserved: bool,
}

impl<'a> Writer<'a> {
    #[inline(always)]
    pub(crate) fn new(buffer: &'a mut Vec<u8>) -> Self {
        Self {
            start: buffer.as_mut_ptr(),
            len: buffer.len(),
            capacity: buffer.capacity(),
            reserved: false,
            buffer,
        }
    }

    /// Keeps what was written.
    #[inline(always)]
    pub(crate) fn commit(self) {
        // SAFETY: `len` is within the capacity, and all before it is initialised.
        unsafe { self.buffer.set_len(self.len) };
    }

    #[inline(always)]
    pub(crate) fn len(&self) -> usize {
        self.len
    }

    #[inline(always)]
    pub(crate) fn written(&mut self) -> &mut [u8] {
        // SAFETY: these bytes are initialised, and the buffer is borrowed by this writer alone.
        unsafe { std::slice::from_raw_parts_mut(self.start, self.len) }
    }

    /// Returns the address of `size` more bytes.
    ///
    /// # Safety
    /// The caller must write them all before it does anything else.
    #[inline(always)]
    unsafe fn append(&mut self, size: usize) -> *mut u8 {
        if self.reserved {
            debug_assert!(size <= self.capacity - self.len);
        } else {
            self.make_room(size as u64);
        }
        let at = self.start.wrapping_add(self.len);
        self.len += size;
        at
    }

    /// Makes room once, so that no later write has to check.
    ///
    /// # Safety
    /// At most `size` more bytes may be written.
    #[inline(always)]
    pub(crate) unsafe fn reserve(&mut self, size: u64) {
        self.make_room(size);
        self.reserved = true;
    }

    #[inline(always)]
    fn make_room(&mut self, size: u64) {
        if size > (self.capacity - self.len) as u64 {
            // SAFETY: as in `commit`.
            unsafe { self.buffer.set_len(self.len) };
            grow(self.buffer, size);
            (self.start, self.capacity) = (self.buffer.as_mut_ptr(), self.buffer.capacity());
        }
    }

    #[inline(always)]
    pub(crate) fn put<const N: usize>(&mut self, bytes: [u8; N]) {
        // SAFETY: all `N` bytes are written.
        unsafe { self.append(N).cast::<[u8; N]>().write(bytes) }
    }

    #[inline(always)]
    fn tagged<const N: usize>(&mut self, tag: u8, bytes: [u8; N]) {
        // SAFETY: all `1 + N` bytes are written.
        unsafe {
            let at = self.append(1 + N);
            at.write(tag);
            at.add(1).cast::<[u8; N]>().write(bytes);
        }
    }

    #[inline(always)]
    pub(crate) fn bytes(&mut self, bytes: &[u8]) {
        // SAFETY: all of the bytes are written.
        unsafe { copy(bytes, self.append(bytes.len())) }
    }

    #[inline(always)]
    pub(crate) fn uint(&mut self, n: u64) {
        match n {
            ..0x80 => self.put([n as u8]),
            0x80..0x100 => self.put([0xcc, n as u8]),
            0x100..0x1_0000 => self.tagged(0xcd, (n as u16).to_be_bytes()),
            0x1_0000..0x1_0000_0000 => self.tagged(0xce, (n as u32).to_be_bytes()),
            _ => self.tagged(0xcf, n.to_be_bytes()),
        }
    }

    #[inline(always)]
    pub(crate) fn int(&mut self, n: i64) {
        match n {
            0.. => self.uint(n as u64),
            -0x20..0 => self.put([n as u8]),
            -0x80..-0x20 => self.put([0xd0, n as u8]),
            -0x8000..-0x80 => self.tagged(0xd1, (n as i16).to_be_bytes()),
            -0x8000_0000..-0x8000 => self.tagged(0xd2, (n as i32).to_be_bytes()),
            _ => self.tagged(0xd3, n.to_be_bytes()),
        }
    }

    #[inline(always)]
    pub(crate) fn float(&mut self, n: f64) {
        self.tagged(0xcb, n.to_be_bytes());
    }

    #[inline(always)]
    pub(crate) fn str(&mut self, text: &str) {
        let text = text.as_bytes();
        if text.len() >= 32 {
            self.size(0xd9, text.len());
            return self.bytes(text);
        }
        // SAFETY: the tag and the text fill all of the bytes.
        unsafe {
            let at = self.append(1 + text.len());
            at.write(0xa0 | text.len() as u8);
            copy(text, at.add(1));
        }
    }

    #[inline(always)]
    pub(crate) fn bin(&mut self, bytes: &[u8]) {
        self.size(0xc4, bytes.len());
        self.bytes(bytes);
    }

    pub(crate) fn ext(&mut self, code: i8, data: &[u8]) {
        match data.len() {
            n @ (1 | 2 | 4 | 8 | 16) => self.put([0xd4 + n.ilog2() as u8]),
            n => self.size(0xc7, n),
        }
        self.put(code.to_be_bytes());
        self.bytes(data);
    }

    #[inline(always)]
    pub(crate) fn array(&mut self, count: usize) {
        match count {
            ..16 => self.put([0x90 | count as u8]),
            _ => self.wide_size(0xdc, count),
        }
    }

    #[inline(always)]
    pub(crate) fn map(&mut self, count: usize) {
        match count {
            ..16 => self.put([0x80 | count as u8]),
            _ => self.wide_size(0xde, count),
        }
    }

    /// Writes a size with the first of three tags that it fits: for 8, 16 and 32 bits.
    #[inline(always)]
    fn size(&mut self, tag: u8, size: usize) {
        match u8::try_from(size) {
            Ok(size) => self.put([tag, size]),
            Err(_) => self.wide_size(tag + 1, size),
        }
    }

    #[inline(always)]
    fn wide_size(&mut self, tag: u8, size: usize) {
        match u16::try_from(size) {
            Ok(size) => self.tagged(tag, size.to_be_bytes()),
            Err(_) => self.tagged(tag + 1, (size as u32).to_be_bytes()),
        }
    }
}

#[cold]
#[inline(never)]
fn grow(buffer: &mut Vec<u8>, size: u64) {
    buffer.reserve(size.try_into().unwrap_or(usize::MAX));
}

/// Copies short runs as two moves that may overlap, because `memory.copy` is a call out of the
/// compiled code.
///
/// # Safety
/// `to` must have room for the bytes, apart from them.
#[inline(always)]
unsafe fn copy(bytes: &[u8], to: *mut u8) {
    let (from, n) = (bytes.as_ptr(), bytes.len());
    macro_rules! moves {
        ($word:ty: $($at:expr),+) => {{
            $(to.add($at).cast::<$word>().write_unaligned(from.add($at).cast::<$word>().read_unaligned());)+
        }};
    }
    // SAFETY: in each arm, every offset plus the width of the word is at most `n`.
    unsafe {
        if n < 4 {
            if n > 0 {
                moves!(u8: 0, n / 2, n - 1);
            }
        } else if n <= 8 {
            moves!(u32: 0, n - 4);
        } else if n <= 16 {
            moves!(u64: 0, n - 8);
        } else if n <= 32 {
            moves!(u64: 0, 8, n - 16, n - 8);
        } else if n <= 64 {
            moves!(u64: 0, 8, 16, 24, n - 32, n - 24, n - 16, n - 8);
        } else {
            to.copy_from_nonoverlapping(from, n);
        }
    }
}
