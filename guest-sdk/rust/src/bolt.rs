//! Basic bolts, whose tuples are anchored and settled for them.

use crate::abi::call;
use crate::ahead::{Ahead, Reply};
use crate::batch::Batch;
use crate::export::Component;
use crate::route::Anchor;
use crate::state::{Keys, State};
use crate::task::derefs_to_task;
use crate::{Fields, Request, Response, Result, Route, Stream, Task, Tuple, host};

/// A basic bolt: what it emits is anchored to its input, which is then acked or failed for it.
///
/// A panic, or an error from any method but `request` and `execute`, stops the instance, and the
/// host starts a new one.
#[allow(unused_variables)]
pub trait Bolt: Sized {
    /// The streams that it emits on.
    const STREAMS: &[Stream] = &[Stream::DEFAULT];

    /// Says that it keeps [`State`]. Every input must then be grouped by `fields` or `global`.
    const STATE: bool = false;

    /// Makes the bolt of one task.
    fn open(task: &mut Task) -> Result<Self>;

    /// Gives the HTTP request that a tuple needs, if any, for [`Output::response`] to answer.
    ///
    /// It runs in order, up to 64 tuples ahead of `execute`, and each request is sent at once.
    /// An error fails the tuple, which is then not executed.
    #[inline(always)]
    fn request(&mut self, input: Tuple, task: &mut Task) -> Result<Option<Request>> {
        Ok(None)
    }

    /// Handles one tuple. `Ok` acks it. An error fails it, and discards its emits unless they
    /// have been flushed.
    fn execute(&mut self, input: Tuple, out: &mut Output) -> Result;

    /// Runs at each `tick` of the topology file. Its emits are tracked only if it keeps state.
    fn tick(&mut self, out: &mut Output) -> Result {
        Ok(())
    }

    /// Runs when upstream is waiting, any number of times. Its emits are as in `tick`.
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
    reply: Reply,
    state: State,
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

    /// Waits for the result of what [`Bolt::request`] gave for the current tuple. It is an error
    /// if that was nothing.
    ///
    /// If `execute` never asks, the request is still waited for, and its error fails the tuple.
    pub fn response(&mut self) -> Result<Response> {
        self.reply.response()
    }

    /// Returns the cells of the current key. The bolt must set `STATE`.
    #[inline(always)]
    pub fn state(&mut self) -> &mut State {
        &mut self.state
    }

    /// Begins a walk over the task's keys, in `tick`, `drain` or `finish`.
    pub fn keys(&mut self) -> Keys {
        Keys::new()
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
    ahead: Ahead,
    payload: Vec<u8>,
}

impl<B: Bolt> Running<B> {
    /// Is a function of its own so that the compiler knows that its arguments do not overlap.
    #[inline(never)]
    fn execute(bolt: &mut B, out: &mut Output, ahead: &mut Ahead, payload: &mut Vec<u8>) {
        // SAFETY: until the loop ends the payload is only read, and only tuples are kept.
        let mut batch = unsafe { Batch::new(payload) };
        out.task.input = Some(batch.input);
        let mut started = false;
        while let Some((id, place)) = batch.next() {
            let input = Tuple(&payload[place]);
            let made = ahead.next(&mut started, input, &batch, payload, out, |input, task| {
                bolt.request(input, task)
            });
            out.task.records.mark();
            out.current = Some(id.to_le_bytes());
            let result = made.and_then(
                #[inline(always)]
                |sent| {
                    if let Some(handle) = sent {
                        out.reply = Reply::Sent(handle);
                    }
                    let result = bolt.execute(input, out);
                    if sent.is_some() { result.and(out.reply.end()) } else { result }
                },
            );
            match result {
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
    const STATE: bool = B::STATE;

    fn open(mut task: Task) -> Result<Self> {
        let bolt = B::open(&mut task)?;
        let out = Output { task, current: None, reply: Reply::None, state: State::new(B::STATE) };
        Ok(Self { bolt, out, ahead: Ahead::default(), payload: Vec::new() })
    }

    fn task(&mut self) -> &mut Task {
        &mut self.out
    }

    fn call(&mut self, call: u32, size: usize) -> Result<i32> {
        let Self { bolt, out, ahead, payload } = self;
        match call {
            call::EXECUTE => {
                host::input(payload, size);
                Self::execute(bolt, out, ahead, payload);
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
