//! The payload of `execute`.

use crate::abi::bytes_at;
use std::ops::Range;

const POSITION_AT: usize = 16;

/// Yields each tuple's id and its place in the payload, and stores the position as it goes.
pub struct Batch {
    pub first: u64,
    pub input: usize,
    count: u32,
    next: u32,
    ends_at: usize,
    data_at: usize,
    start: usize,
    payload: *mut u8,
}

impl Batch {
    /// # Safety
    /// The payload must be neither changed nor freed while the batch is in use, and no reference
    /// to its header may be kept.
    #[inline(always)]
    pub unsafe fn new(payload: &mut Vec<u8>) -> Self {
        let word = |at| u32::from_le_bytes(bytes_at(payload, at));
        let (count, ends_at, data_at) = (word(8), word(20) as usize, word(24) as usize);
        assert!(payload[ends_at..].len() / 4 >= count as usize, "the batch is cut short");
        Self {
            first: u64::from_le_bytes(bytes_at(payload, 0)),
            input: word(12) as usize,
            count,
            next: 0,
            ends_at,
            data_at,
            start: data_at,
            payload: payload.as_mut_ptr(),
        }
    }

    /// Returns the place of the tuple that comes `later` after the one last yielded.
    #[inline(always)]
    pub fn peek(&self, later: usize) -> Option<Range<usize>> {
        let i = (self.next as usize + later).checked_sub(1)?;
        if i >= self.count as usize {
            return None;
        }
        let end = |i: usize| {
            // SAFETY: `new` has checked that the ends are within the payload.
            let end =
                unsafe { self.payload.add(self.ends_at + 4 * i).cast::<u32>().read_unaligned() };
            self.data_at + u32::from_le(end) as usize
        };
        Some(i.checked_sub(1).map_or(self.data_at, end)..end(i))
    }
}

impl Iterator for Batch {
    type Item = (u64, Range<usize>);

    #[inline(always)]
    fn next(&mut self) -> Option<Self::Item> {
        /// Makes the store one instruction at any address, where `[u8; 4]` would make it four.
        #[repr(C, packed)]
        struct Position(u32);

        let i = self.next;
        if i == self.count {
            return None;
        }
        self.next += 1;
        // SAFETY: `new` has checked that the header and the ends are within the payload.
        let end = unsafe {
            self.payload.add(POSITION_AT).cast::<Position>().write_volatile(Position(i.to_le()));
            self.payload.add(self.ends_at + 4 * i as usize).cast::<u32>().read_unaligned()
        };
        let end = self.data_at + u32::from_le(end) as usize;
        Some((self.first + u64::from(i), std::mem::replace(&mut self.start, end)..end))
    }
}
