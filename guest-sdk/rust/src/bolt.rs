//! Basic bolts, whose tuples are anchored and settled for them.

use crate::abi::call;
use crate::batch::Batch;
use crate::export::Component;
use crate::route::Anchor;
use crate::task::derefs_to_task;
use crate::{Fields, Result, Route, Stream, Task, Tuple, host};

/// A basic bolt: what it emits is anchored to its input, which is then acked or failed for it.
///
/// A panic, or an error from any method but `execute`, stops the instance, and the host starts
/// a new one.
#[allow(unused_variables)]
pub trait Bolt: Sized {
    /// The streams that it emits on.
    const STREAMS: &[Stream] = &[Stream::DEFAULT];

    /// Makes the bolt of one task.
    fn open(task: &mut Task) -> Result<Self>;

    /// Handles one tuple. `Ok` acks it. An error fails it, and discards its emits unless they
    /// have been flushed.
    fn execute(&mut self, input: Tuple, out: &mut Output) -> Result;

    /// Runs at each `tick` of the topology file. Its emits are not tracked.
    fn tick(&mut self, out: &mut Output) -> Result {
        Ok(())
    }

    /// Runs when upstream is waiting, any number of times. Its emits are not tracked.
    fn drain(&mut self, out: &mut Output) -> Result {
        Ok(())
    }

    /// Runs once, at the end of finite input. Each emit starts a tracked tree.
    fn finish(&mut self, out: &mut Output) -> Result {
        Ok(())
    }

    /// Runs last, on a clean stop.
    fn close(&mut self, task: &mut Task) -> Result {
        Ok(())
    }
}

/// Where a [`Bolt`] emits.
pub struct Output {
    task: Task,
    /// The id of the tuple that is being executed.
    current: Option<Anchor>,
}

derefs_to_task!(Output);

impl Output {
    /// Sends a tuple on the default stream.
    #[inline(always)]
    #[track_caller]
    pub fn emit(&mut self, fields: impl Fields) {
        self.anchored().emit(fields);
    }

    /// Starts an emit on one of the bolt's `STREAMS`.
    #[inline(always)]
    pub fn stream<'a>(&'a mut self, name: &'a str) -> Route<'a> {
        self.anchored().stream(name)
    }

    /// Starts an emit to one task of a bolt with `grouping: direct`.
    #[inline(always)]
    pub fn direct(&mut self, task: usize) -> Route<'_> {
        self.anchored().direct(task)
    }

    /// Starts an emit that is no part of its input's tree: if it is lost, nothing is replayed.
    #[inline(always)]
    pub fn unanchored(&mut self) -> Route<'_> {
        Route::new(&mut self.task, &[])
    }

    /// Starts the current tuple's `message_timeout` again, and flushes. Outside `execute` it
    /// does nothing.
    pub fn extend(&mut self) {
        if let Some(id) = self.current {
            self.task.records.extend(u64::from_le_bytes(id));
        }
    }

    #[inline(always)]
    fn anchored(&mut self) -> Route<'_> {
        Route::new(&mut self.task, self.current.as_slice())
    }
}

#[doc(hidden)]
pub struct Running<B> {
    bolt: B,
    out: Output,
    payload: Vec<u8>,
}

impl<B: Bolt> Running<B> {
    /// Is a function of its own so that the compiler knows that its arguments do not overlap.
    #[inline(never)]
    fn execute(bolt: &mut B, out: &mut Output, payload: &mut Vec<u8>) {
        // SAFETY: until the loop ends the payload is only read, and only tuples are kept.
        let batch = unsafe { Batch::new(payload) };
        out.task.input = Some(batch.input);
        for (id, place) in batch {
            out.task.records.mark();
            out.current = Some(id.to_le_bytes());
            match bolt.execute(Tuple(&payload[place]), out) {
                Ok(()) => out.task.records.ack(id),
                Err(error) => {
                    out.task.records.discard();
                    out.task.records.fail(id, &error);
                }
            }
        }
        out.current = None;
    }
}

impl<B: Bolt> Component for Running<B> {
    const KIND: &str = "bolt";
    const STREAMS: &[Stream] = B::STREAMS;

    fn open(mut task: Task) -> Result<Self> {
        let bolt = B::open(&mut task)?;
        Ok(Self { bolt, out: Output { task, current: None }, payload: Vec::new() })
    }

    fn task(&mut self) -> &mut Task {
        &mut self.out
    }

    fn call(&mut self, call: u32, size: usize) -> Result<i32> {
        let Self { bolt, out, payload } = self;
        match call {
            call::EXECUTE => {
                host::input(payload, size);
                Self::execute(bolt, out, payload);
            }
            call::TICK => bolt.tick(out)?,
            call::DRAIN => bolt.drain(out)?,
            call::FINISH => bolt.finish(out)?,
            call::CLOSE => bolt.close(out)?,
            _ => {}
        }
        Ok(0)
    }
}
