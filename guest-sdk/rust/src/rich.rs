//! Rich bolts, which anchor and settle for themselves.

use crate::abi::{NO_TUPLE, call};
use crate::ahead::{Ahead, Reply};
use crate::batch::Batch;
use crate::export::Component;
use crate::route::Anchor;
use crate::state::{Keys, State};
use crate::task::derefs_to_task;
use crate::{Decode, Error, Request, Response, Result, Route, Stream, Task, Tuple, host};
use std::ops::Range;
use std::rc::Rc;

/// A bolt that anchors, acks and fails for itself, at once or in a later call.
///
/// A panic, or an error from any method but `request` and `execute`, stops the instance, and the
/// host starts a new one.
#[allow(unused_variables)]
pub trait RichBolt: Sized {
    /// The streams that it emits on.
    const STREAMS: &[Stream] = &[Stream::DEFAULT];

    /// Says that it keeps [`State`]. Every input must then be grouped by `fields` or `global`.
    const STATE: bool = false;

    /// Makes the bolt of one task.
    fn open(task: &mut Task) -> Result<Self>;

    /// Is as [`Bolt::request`](crate::Bolt::request), but `execute` gets only tuples whose request
    /// has had a response: once the bolt has a tuple, nothing else may fail it.
    #[inline(always)]
    fn request(&mut self, input: Tuple, task: &mut Task) -> Result<Option<Request>> {
        Ok(None)
    }

    /// Takes one tuple, which may be kept. One that is neither acked nor failed times out.
    ///
    /// An error fails `input`, so return one only before you keep it. If `input` is settled
    /// already, or the error is about a field of another tuple, the instance stops.
    fn execute(&mut self, input: Held, out: &mut RichOutput) -> Result;

    /// Runs at each `tick` of the topology file.
    fn tick(&mut self, out: &mut RichOutput) -> Result {
        Ok(())
    }

    /// Must emit and settle what the bolt holds, because upstream waits for it.
    fn drain(&mut self, out: &mut RichOutput) -> Result {
        Ok(())
    }

    /// Runs once, at the end of finite input. Each unanchored emit starts a tracked tree.
    fn finish(&mut self, out: &mut RichOutput) -> Result {
        Ok(())
    }

    /// Runs last, on a clean stop.
    fn close(&mut self, task: &mut Task) -> Result {
        Ok(())
    }
}

/// A tuple that is not settled yet. It keeps its whole batch in memory.
///
/// Settling consumes it, so it cannot be settled twice, or anchored to afterwards.
#[must_use = "a tuple that is neither acked nor failed times out"]
pub struct Held {
    pub(crate) id: u64,
    payload: Rc<Vec<u8>>,
    place: Range<usize>,
}

impl Held {
    /// Borrows the tuple.
    #[inline(always)]
    pub fn tuple(&self) -> Tuple<'_> {
        Tuple(&self.payload[self.place.clone()])
    }

    /// Reads a field, as [`Tuple::get`] does. The error is charged to this tuple, whichever
    /// method returns it.
    #[inline(always)]
    pub fn get<'a, T: Decode<'a>>(&'a self, name: &str) -> Result<T> {
        self.tuple().get(name).map_err(|error| error.in_tuple(self.id))
    }
}

impl std::fmt::Debug for Held {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        self.tuple().fmt(f)
    }
}

/// Where a [`RichBolt`] emits and settles.
///
/// Every emit starts with `anchor` or `unanchored`, so that tracking is never dropped by accident.
pub struct RichOutput {
    task: Task,
    anchors: Vec<Anchor>,
    /// The id that starts the batch being executed.
    first: Option<u64>,
    /// The id of the tuple being executed, until it is settled.
    unsettled: u64,
    reply: Reply,
    state: State,
}

derefs_to_task!(RichOutput);

impl RichOutput {
    /// Starts an emit that joins the trees of these tuples: `[&input]`, or `&self.held`.
    #[inline]
    pub fn anchor<'a>(&mut self, anchors: impl IntoIterator<Item = &'a Held>) -> Route<'_> {
        self.anchors.clear();
        self.anchors.extend(anchors.into_iter().map(|tuple| tuple.id.to_le_bytes()));
        Route::new(&mut self.task, &self.anchors)
    }

    /// Starts an emit that joins no tree. In `finish` it starts one, as it does in `tick` and
    /// `drain` if the bolt keeps state.
    #[inline(always)]
    pub fn unanchored(&mut self) -> Route<'_> {
        Route::new(&mut self.task, &[])
    }

    /// Reports that the bolt is done with a tuple.
    #[inline]
    pub fn ack(&mut self, tuple: Held) {
        self.settle(tuple.id);
        match self.first {
            Some(first) if tuple.id >= first => self.task.records.ack(tuple.id),
            _ => self.task.records.ack_alone(tuple.id),
        }
    }

    /// Fails a tuple's tree.
    pub fn fail(&mut self, tuple: Held, error: impl Into<Error>) {
        self.settle(tuple.id);
        self.task.records.fail(tuple.id, &error.into());
    }

    /// Starts a tuple's `message_timeout` again, and flushes.
    pub fn extend(&mut self, tuple: &Held) {
        self.task.records.extend(tuple.id);
    }

    /// Returns the response to what [`RichBolt::request`] gave for the tuple being executed. It
    /// is an error if that was nothing.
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
    fn settle(&mut self, id: u64) {
        if id == self.unsettled {
            self.unsettled = NO_TUPLE;
        }
    }
}

#[doc(hidden)]
pub struct Running<B> {
    bolt: B,
    out: RichOutput,
    ahead: Ahead,
    payload: Rc<Vec<u8>>,
}

impl<B: RichBolt> Running<B> {
    fn execute(&mut self, size: usize) -> Result {
        let Self { bolt, out, ahead, payload } = self;
        if Rc::strong_count(payload) > 1 {
            *payload = Rc::default();
        }
        let unshared = Rc::make_mut(payload);
        host::input(unshared, size);
        // SAFETY: until the loop ends the payload is only read, and only tuples are kept.
        let mut batch = unsafe { Batch::new(unshared) };
        (out.first, out.task.input) = (Some(batch.first), Some(batch.input));
        let mut started = false;
        while let Some((id, place)) = batch.next() {
            let input = Tuple(&payload[place.clone()]);
            let made = ahead.next(&mut started, input, &batch, payload, out, |input, task| {
                bolt.request(input, task)
            });
            if started {
                out.reply = Reply::None;
                if let Err(error) = made
                    .and_then(|sent| sent.map_or(Ok(()), |handle| out.reply.await_response(handle)))
                {
                    if ![NO_TUPLE, id].contains(&error.0.tuple) {
                        return Err(error);
                    }
                    out.task.records.fail(id, &error);
                    continue;
                }
            }
            out.unsettled = id;
            if let Err(error) = bolt.execute(Held { id, payload: payload.clone(), place }, out) {
                if out.unsettled != id || ![NO_TUPLE, id].contains(&error.0.tuple) {
                    return Err(error);
                }
                out.task.records.fail(id, &error);
            }
        }
        (out.first, out.reply) = (None, Reply::None);
        Ok(())
    }
}

impl<B: RichBolt> Component for Running<B> {
    const KIND: &str = "bolt";
    const STREAMS: &[Stream] = B::STREAMS;
    const STATE: bool = B::STATE;

    fn open(mut task: Task) -> Result<Self> {
        let bolt = B::open(&mut task)?;
        let out = RichOutput {
            task,
            anchors: Vec::new(),
            first: None,
            unsettled: NO_TUPLE,
            reply: Reply::None,
            state: State::new(B::STATE),
        };
        Ok(Self { bolt, out, ahead: Ahead::default(), payload: Rc::default() })
    }

    fn task(&mut self) -> &mut Task {
        &mut self.out
    }

    fn call(&mut self, call: u32, size: usize) -> Result<i32> {
        let result = match call {
            call::EXECUTE => self.execute(size),
            call::TICK => self.bolt.tick(&mut self.out),
            call::DRAIN => self.bolt.drain(&mut self.out),
            call::FINISH => self.bolt.finish(&mut self.out),
            call::CLOSE => return self.bolt.close(&mut self.out).map(|()| 0),
            _ => Ok(()),
        };
        // Held tuples replay free when an instance stops, so a bad one would stop the next too.
        result.map(|()| 0).inspect_err(|error| {
            if error.0.tuple != NO_TUPLE {
                self.out.task.records.fail(error.0.tuple, error);
                self.out.flush();
            }
        })
    }
}
