//! A bolt's emit.

use crate::abi::{ANY_TASK, op};
use crate::{Fields, Task};

/// Where a bolt's emit goes. Nothing is sent until [`Route::emit`].
#[must_use = "a route sends nothing until `emit`"]
pub struct Route<'a> {
    task: &'a mut Task,
    anchors: &'a [u64],
    stream: Option<&'a str>,
    direct: u32,
}

impl<'a> Route<'a> {
    #[inline(always)]
    pub(crate) fn new(task: &'a mut Task, anchors: &'a [u64]) -> Self {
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
        let (direct, anchors) = (self.direct, self.anchors);
        self.task.records.write(
            op::EMIT,
            0,
            stream,
            #[inline(always)]
            |to| {
                to.put((u64::from(direct) | (anchors.len() as u64) << 32).to_le_bytes());
                match anchors {
                    [one] => to.put(one.to_le_bytes()),
                    _ => anchors.iter().for_each(|id| to.put(id.to_le_bytes())),
                }
                fields.encode_tuple(to);
            },
        );
    }
}

/// Keeps a task that is out of range from meaning "any", so that the host refuses it.
#[inline(always)]
pub fn direct_task(task: usize) -> u32 {
    task.min(ANY_TASK as usize - 1) as u32
}
