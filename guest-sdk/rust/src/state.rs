//! The cells that the host keeps for each key of a bolt's input.

use crate::reader::Reader;
use crate::writer::Writer;
use crate::{Decode, Encode, Result, Tuple, host};
use std::cell::Cell;
use std::time::Duration;

/// The room for a value or a key at first. A larger one takes a second call to the host.
const FIRST_ROOM: usize = 1 << 10;
const NEVER: i64 = 0;

/// The cells of the current key: in `execute` that of the input, and otherwise the one that
/// [`Keys`] gave last.
///
/// Using it with no current key, or in a bolt whose `STATE` is false, stops the instance.
///
/// ```
/// # use shamal::{Output, Result};
/// # fn execute(out: &mut Output) -> Result {
/// let count: u64 = out.state().get("count")?.unwrap_or(0);
/// out.state().put("count", count + 1);
/// # Ok(())
/// # }
/// ```
pub struct State {
    value: Vec<u8>,
}

impl State {
    pub(crate) fn new(declared: bool) -> Self {
        let room = if declared { FIRST_ROOM } else { 0 };
        Self { value: Vec::with_capacity(room) }
    }

    /// Reads a cell as any type that is [`Decode`], or gives `None` if it has no value.
    ///
    /// The error for a mistyped value names the cell, and rejects the tuple.
    #[inline(always)]
    pub fn get<'a, T: Decode<'a>>(&'a mut self, name: &str) -> Result<Option<T>> {
        host::state_get(name, &mut self.value);
        if self.value.is_empty() {
            return Ok(None);
        }
        T::decode(&mut Reader(&self.value)).map(Some).map_err(|error| error.in_cell(name))
    }

    /// Sets a cell to a value that does not expire.
    #[inline(always)]
    pub fn put(&mut self, name: &str, value: impl Encode) {
        self.write(name, value, NEVER);
    }

    /// Sets a cell to a value that expires after `ttl`, rounded up to one millisecond or more.
    #[inline(always)]
    pub fn put_for(&mut self, name: &str, value: impl Encode, ttl: Duration) {
        let ttl_ms = ttl.as_nanos().div_ceil(1_000_000).max(1);
        self.write(name, value, ttl_ms.try_into().unwrap_or(i64::MAX));
    }

    /// Deletes a cell, if it has a value.
    #[inline]
    pub fn delete(&mut self, name: &str) {
        host::state_put(name, &[], NEVER);
    }

    #[inline(always)]
    fn write(&mut self, name: &str, value: impl Encode, ttl_ms: i64) {
        self.value.clear();
        let mut to = Writer::new(&mut self.value);
        value.encode(&mut to);
        to.commit();
        host::state_put(name, &self.value, ttl_ms);
    }
}

thread_local! {
    /// How many walks have begun. The host keeps the place of the last alone.
    static WALKS: Cell<u64> = const { Cell::new(0) };
}

/// A walk over the task's keys, in an order that means nothing.
///
/// It is not an [`Iterator`], since a key has its cells only until the next step.
///
/// ```
/// # use shamal::{Output, Result, fields};
/// # fn finish(out: &mut Output) -> Result {
/// let mut keys = out.keys();
/// while let Some(key) = keys.next() {
///     let count: Option<u64> = out.state().get("count")?;
///     out.emit(fields! { "count": count, ..key });
/// }
/// # Ok(())
/// # }
/// ```
pub struct Keys {
    key: Vec<u8>,
    walk: u64,
    first: bool,
}

impl Keys {
    pub(crate) fn new() -> Self {
        WALKS.set(WALKS.get() + 1);
        Self { key: Vec::with_capacity(FIRST_ROOM), walk: WALKS.get(), first: true }
    }

    /// Makes the next key the current one, and returns it as a tuple of the grouping fields.
    ///
    /// # Panics
    /// If another walk has begun since this one.
    #[allow(clippy::should_implement_trait)]
    #[track_caller]
    pub fn next(&mut self) -> Option<Tuple<'_>> {
        assert!(self.walk == WALKS.get(), "walks over keys cannot be nested: end one first");
        if self.first || !self.key.is_empty() {
            host::state_next(std::mem::take(&mut self.first), &mut self.key);
        }
        (!self.key.is_empty()).then_some(Tuple(&self.key))
    }
}
