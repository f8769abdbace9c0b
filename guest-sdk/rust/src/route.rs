//! A bolt's emit.

use crate::abi::{ANY_TASK, op};
use crate::{Fields, Task};

/// A tuple's id, as a record has it.
pub type Anchor = [u8; 8];

/// Where a bolt's emit goes. Nothing is sent until [`Route::emit`].
#[must_use = "a route sends nothing until `emit`"]
pub struct Route<'a> {
    task: &'a mut Task,
    anchors: &'a [Anchor],
    stream: Option<&'a str>,
    direct: u32,
}

impl<'a> Route<'a> {
    #[inline(always)]
    pub(crate) fn new(task: &'a mut Task, anchors: &'a [Anchor]) -> Self {
        Self { task, anchors, stream: None, direct: ANY_TASK }
    }

    /// Chooses one of the component's `STREAMS`.
    #[inline(always)]
    pub fn stream(self, name: &'a str) -> Self {
        Self { stream: Some(name), ..self }
    }

    /// Chooses the receiving task, from 0 to below [`Task::direct_tasks`].
    #[inline(always)]
    pub fn direct(self, task: usize) -> Self {
        Self { direct: direct_task(task), ..self }
    }

    /// Sends a tuple.
    ///
    /// # Panics
    /// If the stream is not declared.
    #[inline(always)]
    #[track_caller]
    pub fn emit(self, fields: impl Fields) {
        let stream = self.task.stream_index(self.stream);
        let head = u64::from(self.direct) | (self.anchors.len() as u64) << 32;
        let records = &mut self.task.records;
        match self.anchors {
            [one] => records.write_tuple(
                op::EMIT,
                0,
                stream,
                [head, u64::from_le_bytes(*one)],
                &[],
                fields,
            ),
            all => records.write_tuple(op::EMIT, 0, stream, [head], all.as_flattened(), fields),
        }
    }
}

/// Keeps a task that is out of range from meaning "any", so that the host refuses it.
#[inline(always)]
pub fn direct_task(task: usize) -> u32 {
    task.min(ANY_TASK as usize - 1) as u32
}
