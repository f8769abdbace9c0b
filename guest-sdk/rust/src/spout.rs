//! Spouts, the sources of messages.

use crate::abi::{ANY_TASK, MAX_CURSOR, Tracking, bytes_at, call, op};
use crate::export::Component;
use crate::route::direct_task;
use crate::task::derefs_to_task;
use crate::{Error, Fields, Result, Stream, Task, host};
use std::fmt::Display;
use std::time::Duration;

/// A source of messages, which the host tracks and replays.
///
/// It is rich if it gives them ids, with [`Message::id`], and hears their verdicts. A panic or an
/// error stops the instance, and the host starts a new one from the last settled cursor.
#[allow(unused_variables)]
pub trait Spout: Sized {
    /// The streams that it emits on.
    const STREAMS: &[Stream] = &[Stream::DEFAULT];

    /// Makes the spout of one task. See [`Task::resume_cursor`].
    fn open(task: &mut Task) -> Result<Self>;

    /// Emits what is ready, ideally [`Source::room`] messages, and does not block.
    fn next(&mut self, out: &mut Source) -> Result<Next>;

    /// Hears the final outcome of a message that was emitted with an id.
    fn verdict(&mut self, id: u64, outcome: Outcome, task: &mut Task) -> Result {
        Ok(())
    }

    /// Runs before the first `next`, and after a pause.
    fn activate(&mut self, task: &mut Task) -> Result {
        Ok(())
    }

    /// Runs at a pause.
    fn deactivate(&mut self, task: &mut Task) -> Result {
        Ok(())
    }

    /// Runs last, on a clean stop.
    fn close(&mut self, task: &mut Task) -> Result {
        Ok(())
    }
}

/// When [`Spout::next`] should be called again.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Next {
    /// At once, or in a millisecond if this call emitted nothing.
    Again,
    /// After a pause, rounded up to a millisecond.
    After(Duration),
    /// Never: the input has ended.
    End,
}

/// How a message ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Outcome {
    /// Every tuple of its tree was acked.
    Acked,
    /// It is stored as a dead letter.
    DeadLettered,
}

/// Where a [`Spout`] emits.
pub struct Source {
    task: Task,
    room: usize,
    sent: usize,
}

derefs_to_task!(Source);

impl Source {
    /// Returns how many more messages this call can emit without blocking. Each emit and each
    /// bad input takes one.
    #[inline(always)]
    pub fn room(&self) -> usize {
        self.room.saturating_sub(self.sent)
    }

    /// Sends a tracked message on the default stream.
    #[inline(always)]
    #[track_caller]
    pub fn emit(&mut self, fields: impl Fields) {
        self.message().emit(fields);
    }

    /// Starts a message that needs a cursor, an id, a stream or a task.
    #[inline(always)]
    pub fn message(&mut self) -> Message<'_> {
        let tracking = Tracking::Tracked;
        Message { source: self, tracking, id: 0, cursor: &[], stream: None, direct: ANY_TASK }
    }

    /// Says how much of a finite input has been read, in any one unit.
    pub fn progress(&mut self, done: u64, total: u64) {
        self.task.records.write(op::PROGRESS, 0, 0, |to| {
            to.put(done.to_le_bytes());
            to.put(total.to_le_bytes());
        });
    }
}

/// How a spout's message is sent. Nothing is, until [`Message::emit`] or [`Message::bad_input`].
#[must_use = "a message is not sent until `emit`"]
pub struct Message<'a> {
    source: &'a mut Source,
    tracking: Tracking,
    id: u64,
    cursor: &'a [u8],
    stream: Option<&'a str>,
    direct: u32,
}

impl<'a> Message<'a> {
    /// Tracks the message, and has its outcome go to [`Spout::verdict`].
    #[inline(always)]
    pub fn id(self, id: u64) -> Self {
        Self { tracking: Tracking::WithVerdict, id, ..self }
    }

    /// Delivers the message at most once.
    #[inline(always)]
    pub fn untracked(self) -> Self {
        Self { tracking: Tracking::Untracked, id: 0, ..self }
    }

    /// Attaches bytes that mean "go on after this message". [`Task::resume_cursor`] returns the
    /// last ones with nothing unsettled before them.
    ///
    /// # Panics
    /// If there are more than 64 KiB.
    #[inline(always)]
    #[track_caller]
    pub fn cursor(self, cursor: &'a (impl AsRef<[u8]> + ?Sized)) -> Self {
        let cursor = cursor.as_ref();
        let size = cursor.len();
        assert!(size <= MAX_CURSOR, "a cursor has {size} bytes, and the limit is {MAX_CURSOR}");
        Self { cursor, ..self }
    }

    /// Chooses one of the spout's `STREAMS`.
    #[inline(always)]
    pub fn stream(self, name: &'a str) -> Self {
        Self { stream: Some(name), ..self }
    }

    /// Chooses the receiving task, from 0 to below [`Task::direct_tasks`].
    #[inline(always)]
    pub fn direct(self, task: usize) -> Self {
        Self { direct: direct_task(task), ..self }
    }

    /// Sends the message.
    ///
    /// # Panics
    /// If the stream is not declared.
    #[inline(always)]
    #[track_caller]
    pub fn emit(self, fields: impl Fields) {
        let Self { source, tracking, id, cursor, stream, direct } = self;
        let stream = source.stream_index(stream);
        source.sent += 1;
        let words = [u64::from(direct) | (cursor.len() as u64) << 32, id];
        source.task.records.write_tuple(op::MESSAGE, tracking as u8, stream, words, cursor, fields);
    }

    /// Stores input that cannot be made a tuple as a dead letter, in the message's place. Only
    /// the cursor applies. `origin` says where it was read, such as `orders.csv:12`.
    pub fn bad_input(self, origin: impl Display, reason: impl Display, raw: &[u8]) {
        let (origin, reason) = (origin.to_string(), Error::new(reason));
        let parts = [self.cursor, origin.as_bytes(), reason.brief().as_bytes()];
        self.source.sent += 1;
        self.source.task.records.write(op::BAD_INPUT, 0, 0, |to| {
            parts.iter().for_each(|part| to.put((part.len() as u32).to_le_bytes()));
            parts.iter().for_each(|part| to.bytes(part));
            to.bytes(raw);
        });
    }
}

#[doc(hidden)]
pub struct Running<S> {
    spout: S,
    out: Source,
    payload: Vec<u8>,
}

impl<S: Spout> Running<S> {
    fn next(&mut self, size: usize) -> Result<i32> {
        host::input(&mut self.payload, size);
        self.out.room = u32::from_le_bytes(bytes_at(&self.payload, 0)) as usize;
        self.out.sent = 0;
        Ok(match self.spout.next(&mut self.out)? {
            Next::Again => (self.out.sent == 0).into(),
            Next::After(pause) => {
                pause.as_nanos().div_ceil(1_000_000).try_into().unwrap_or(i32::MAX)
            }
            Next::End => -1,
        })
    }

    fn verdicts(&mut self, size: usize) -> Result {
        host::input(&mut self.payload, size);
        for entry in self.payload.chunks_exact(9) {
            let outcome = if entry[8] == 0 { Outcome::Acked } else { Outcome::DeadLettered };
            self.spout.verdict(u64::from_le_bytes(bytes_at(entry, 0)), outcome, &mut self.out)?;
        }
        Ok(())
    }
}

impl<S: Spout> Component for Running<S> {
    const KIND: &str = "spout";
    const STREAMS: &[Stream] = S::STREAMS;

    fn open(mut task: Task) -> Result<Self> {
        let spout = S::open(&mut task)?;
        Ok(Self { spout, out: Source { task, room: 0, sent: 0 }, payload: Vec::new() })
    }

    fn task(&mut self) -> &mut Task {
        &mut self.out
    }

    fn call(&mut self, call: u32, size: usize) -> Result<i32> {
        match call {
            call::NEXT => return self.next(size),
            call::VERDICTS => self.verdicts(size)?,
            call::ACTIVATE => self.spout.activate(&mut self.out)?,
            call::DEACTIVATE => self.spout.deactivate(&mut self.out)?,
            call::CLOSE => self.spout.close(&mut self.out)?,
            _ => {}
        }
        Ok(0)
    }
}
