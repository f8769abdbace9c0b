//! The buffer of records that go to the host.

use crate::abi::op;
use crate::writer::Writer;
use crate::{Error, Fields, host};

const FLUSH_SIZE: usize = 64 << 10;
const HEADER_SIZE: usize = 8;

#[derive(Default)]
pub struct Records {
    buffer: Vec<u8>,
    /// Where the records start that `discard` would drop.
    mark: usize,
    /// A run of acks that is not written yet. It waits for the next flush, so that the emits
    /// between two acks do not keep them apart.
    acked_from: u64,
    acked: u32,
    /// Has each fail handed over at once, since a late one would not undo its tuple's writes.
    pub keeps_state: bool,
}

impl Records {
    /// Appends a record, and flushes if enough has gathered since the mark.
    #[inline(always)]
    pub fn write(&mut self, op: u8, flag: u8, stream: u16, body: impl FnOnce(&mut Writer)) {
        self.append(op, flag, stream, body);
        self.flush_if_full();
    }

    /// Writes a record whose body is a few words, some bytes and a tuple. It is the hot path, and
    /// checks for room once if it can.
    #[inline(always)]
    pub fn write_tuple<const N: usize>(
        &mut self,
        op: u8,
        flag: u8,
        stream: u16,
        words: [u64; N],
        bytes: &[u8],
        tuple: impl Fields,
    ) {
        let mut to = Writer::new(&mut self.buffer);
        if let Some(bound) = tuple.bound() {
            // SAFETY: this adds up all that is written below.
            unsafe { to.reserve((HEADER_SIZE + 8 * N + bytes.len()) as u64 + bound) };
        }
        frame(
            to,
            op,
            flag,
            stream,
            #[inline(always)]
            |to| {
                for word in words {
                    to.put(word.to_le_bytes());
                }
                to.bytes(bytes);
                tuple.encode_tuple(to);
            },
        );
        self.flush_if_full();
    }

    #[inline(always)]
    fn flush_if_full(&mut self) {
        if self.buffer.len() - self.mark >= FLUSH_SIZE {
            self.flush();
        }
    }

    #[inline(always)]
    fn append(&mut self, op: u8, flag: u8, stream: u16, body: impl FnOnce(&mut Writer)) {
        frame(Writer::new(&mut self.buffer), op, flag, stream, body);
    }

    /// Starts the records of one tuple. They are not flushed until they fill a buffer alone.
    #[inline(always)]
    pub fn mark(&mut self) {
        if self.buffer.len() >= FLUSH_SIZE {
            self.flush();
        }
        self.mark = self.buffer.len();
    }

    /// Drops what was written since the mark and is not flushed.
    pub fn discard(&mut self) {
        self.buffer.truncate(self.mark);
    }

    /// Acks a tuple of the current batch.
    #[inline(always)]
    pub fn ack(&mut self, id: u64) {
        if id != self.acked_from + u64::from(self.acked) {
            self.end_acks();
            self.acked_from = id;
        }
        self.acked += 1;
    }

    /// Acks a tuple of an earlier batch, which the ABI allows in no run.
    pub fn ack_alone(&mut self, id: u64) {
        self.end_acks();
        self.write(op::ACK, 0, 0, |to| ack_body(to, id, 1));
    }

    #[cold]
    pub fn fail(&mut self, id: u64, error: &Error) {
        self.end_acks();
        self.write(op::FAIL, error.0.cause as u8, 0, |to| {
            to.put(id.to_le_bytes());
            to.bytes(error.brief().as_bytes());
        });
        if self.keeps_state {
            self.flush();
        }
    }

    pub fn extend(&mut self, id: u64) {
        self.append(op::EXTEND, 0, 0, |to| to.put(id.to_le_bytes()));
        self.flush();
    }

    #[inline(never)]
    pub fn flush(&mut self) {
        self.end_acks();
        if !self.buffer.is_empty() {
            host::output(&self.buffer);
        }
        self.buffer.clear();
        self.mark = 0;
    }

    #[inline(never)]
    fn end_acks(&mut self) {
        let (first, count) = (self.acked_from, std::mem::take(&mut self.acked));
        if count > 0 {
            self.append(op::ACK, 0, 0, |to| ack_body(to, first, count));
        }
    }
}

/// Writes a body after its header.
#[inline(always)]
fn frame(mut to: Writer, op: u8, flag: u8, stream: u16, body: impl FnOnce(&mut Writer)) {
    let start = to.len();
    to.put([0; HEADER_SIZE]);
    body(&mut to);
    let size = (to.len() - start - HEADER_SIZE) as u64;
    let header = u64::from(op) | u64::from(flag) << 8 | u64::from(stream) << 16 | size << 32;
    // SAFETY: the header's bytes were written above, and a writer only appends.
    let place = unsafe { to.written().get_unchecked_mut(start..start + HEADER_SIZE) };
    place.copy_from_slice(&header.to_le_bytes());
    to.commit();
}

fn ack_body(to: &mut Writer, first: u64, count: u32) {
    to.put(first.to_le_bytes());
    to.put(count.to_le_bytes());
}
