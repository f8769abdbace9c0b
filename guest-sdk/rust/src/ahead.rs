//! Runs a bolt's `request` hook ahead of its `execute`.

use crate::batch::Batch;
use crate::request::Handle;
use crate::{Error, Request, Response, Result, Task, Tuple, host};
use std::collections::VecDeque;
use std::rc::Rc;

/// How many tuples may have been asked for their request and not yet executed.
const WINDOW: usize = 64;

/// What the hook made of the next tuples of a batch, in order.
#[derive(Default)]
pub struct Ahead(VecDeque<Result<Option<Handle>>>);

impl Ahead {
    /// Returns what the hook made of `current`, which `batch` has just yielded.
    ///
    /// `started` stays false until the hook first has something to say in this batch. For the
    /// default hook that is never, so the compiler drops all of this, and the imports with it.
    #[inline(always)]
    pub fn next(
        &mut self,
        started: &mut bool,
        current: Tuple,
        batch: &Batch,
        payload: &[u8],
        task: &mut Task,
        mut hook: impl FnMut(Tuple, &mut Task) -> Result<Option<Request>>,
    ) -> Result<Option<Handle>> {
        if !*started {
            let Some(first) = hook(current, task).transpose() else { return Ok(None) };
            self.push(first.map(Some));
            *started = true;
        }
        while self.0.len() < WINDOW {
            let Some(place) = batch.peek(self.0.len()) else { break };
            self.push(hook(Tuple(&payload[place]), task));
        }
        let made = self.0.pop_front().unwrap_or(Ok(None));
        if let Ok(Some(_)) = made {
            task.flush(); // Finished tuples must not wait for this one's server.
        }
        made
    }

    fn push(&mut self, made: Result<Option<Request>>) {
        self.0.push_back(made.map(|request| request.as_ref().map(Request::start)));
    }
}

/// The request of the tuple that is being executed.
#[derive(Default)]
pub enum Reply {
    #[default]
    None,
    Sent(Handle),
    Taken(Rc<Vec<u8>>),
}

impl Reply {
    pub fn response(&mut self) -> Result<Response> {
        let result = match self {
            Reply::None => {
                return Err(Error::new("there is no response, since `request` gave no request"));
            }
            Reply::Sent(handle) => Rc::new(host::http_result(*handle)),
            Reply::Taken(result) => result.clone(),
        };
        *self = Reply::Taken(result.clone());
        Response::new(result)
    }

    /// Waits before the tuple's turn, and keeps the response for it.
    pub fn await_response(&mut self, handle: Handle) -> Result {
        *self = Reply::Sent(handle);
        self.response().map(drop)
    }

    /// Ends the tuple's turn. A request that nobody asked about may still matter, so it is waited
    /// for, and its error is the tuple's.
    pub fn end(&mut self) -> Result {
        match std::mem::take(self) {
            mut unasked @ Reply::Sent(_) => unasked.response().map(drop),
            _ => Ok(()),
        }
    }
}
