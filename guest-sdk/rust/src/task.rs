//! What every kind of component can do.

use crate::abi::{Level, MetricKind};
use crate::metrics::Metrics;
use crate::records::Records;
use crate::{Result, Stream, Tuple, host};
use std::fmt::Display;

/// One running instance of a component: its place in the topology, its config, its log and its
/// metrics. Every kind of output dereferences to it.
pub struct Task {
    pub(crate) records: Records,
    /// The index in `inputs` of the batch that is being executed.
    pub(crate) input: Option<usize>,
    default_stream: Option<u16>,
    streams: &'static [Stream],
    metrics: Metrics,
    topology: &'static str,
    component: &'static str,
    index: usize,
    tasks: usize,
    config: Tuple<'static>,
    inputs: &'static [Input],
    direct_tasks: Option<Tuple<'static>>,
    cursor: Option<&'static [u8]>,
}

/// A stream that a bolt reads.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Input {
    /// The component that emits it.
    pub component: &'static str,
    /// Its name.
    pub stream: &'static str,
}

impl Task {
    /// Reads the payload of `open`, which lives as long as the instance.
    pub(crate) fn new(size: usize, streams: &'static [Stream]) -> Result<Self> {
        let mut payload = Vec::new();
        host::input(&mut payload, size);
        let context = Tuple(payload.leak());
        let mut inputs = Vec::new();
        for input in context.get::<Option<Vec<Tuple>>>("inputs")?.unwrap_or_default() {
            inputs.push(Input { component: input.get("component")?, stream: input.get("stream")? });
        }
        Ok(Self {
            records: Records::default(),
            input: None,
            default_stream: find(streams, Stream::DEFAULT.name),
            streams,
            metrics: Metrics::default(),
            topology: context.get("topology")?,
            component: context.get("component")?,
            index: context.get("task")?,
            tasks: context.get("tasks")?,
            config: context.get("config")?,
            inputs: inputs.leak(),
            direct_tasks: context.get("direct_tasks")?,
            cursor: context.get("cursor")?,
        })
    }

    /// Returns the topology's name.
    pub fn topology(&self) -> &'static str {
        self.topology
    }

    /// Returns the component's name in the topology file.
    pub fn component(&self) -> &'static str {
        self.component
    }

    /// Returns which of the component's tasks this is, from 0.
    pub fn index(&self) -> usize {
        self.index
    }

    /// Returns how many tasks the component has.
    pub fn tasks(&self) -> usize {
        self.tasks
    }

    /// Returns the component's `config` map.
    pub fn config(&self) -> Tuple<'static> {
        self.config
    }

    /// Returns a bolt's inputs, in the order of the topology file.
    pub fn inputs(&self) -> &'static [Input] {
        self.inputs
    }

    /// Returns where the tuple that is being executed came from, or `None` outside `execute`.
    pub fn input(&self) -> Option<Input> {
        self.inputs.get(self.input?).copied()
    }

    /// Returns how many tasks a direct emit on `stream` can choose from: 0 if nothing reads it
    /// with `grouping: direct`.
    pub fn direct_tasks(&self, stream: &str) -> usize {
        self.direct_tasks.and_then(|all| all.get(stream).ok().flatten()).unwrap_or(0)
    }

    /// Returns the cursor that a spout should go on after, or `None` to start from the beginning.
    pub fn resume_cursor(&self) -> Option<&'static [u8]> {
        self.cursor
    }

    /// Logs a line at debug level.
    pub fn debug(&self, line: impl Display) {
        host::log(Level::Debug, &line.to_string());
    }

    /// Logs a line at info level.
    pub fn info(&self, line: impl Display) {
        host::log(Level::Info, &line.to_string());
    }

    /// Logs a line at warn level.
    pub fn warn(&self, line: impl Display) {
        host::log(Level::Warn, &line.to_string());
    }

    /// Logs a line at error level.
    pub fn error(&self, line: impl Display) {
        host::log(Level::Error, &line.to_string());
    }

    /// Adds to a counter. A component keeps 64 metrics and drops further names.
    ///
    /// # Panics
    /// If the name does not match `[a-z][a-z0-9_]{0,63}`.
    #[inline]
    #[track_caller]
    pub fn count(&mut self, name: &str, delta: f64) {
        self.metrics.update(name, MetricKind::Counter, delta);
    }

    /// Sets a gauge. Names are as for [`Task::count`].
    #[inline]
    #[track_caller]
    pub fn gauge(&mut self, name: &str, value: f64) {
        self.metrics.update(name, MetricKind::Gauge, value);
    }

    /// Hands buffered emits and acks to the host now, and blocks under back-pressure.
    ///
    /// That happens anyway every 64 KiB and when a call ends. A slow call uses it to show
    /// progress before `limits.timeout`.
    pub fn flush(&mut self) {
        self.records.flush();
    }

    pub(crate) fn end_call(&mut self) {
        self.input = None;
        self.metrics.send(&mut self.records);
        self.records.flush();
    }

    /// Returns the index of a stream, or else of the default one.
    #[inline(always)]
    #[track_caller]
    pub(crate) fn stream_index(&self, name: Option<&str>) -> u16 {
        let found = name.map_or(self.default_stream, |name| find(self.streams, name));
        match found {
            Some(index) => index,
            None => undeclared(name.unwrap_or(Stream::DEFAULT.name)),
        }
    }
}

#[inline]
fn find(streams: &[Stream], name: &str) -> Option<u16> {
    let named = |stream: &Stream| crate::reader::is_name(stream.name.as_bytes(), name);
    streams.iter().position(named).map(|index| index as u16)
}

#[cold]
#[track_caller]
fn undeclared(name: &str) -> ! {
    panic!("stream \"{name}\" is not declared: add it to STREAMS")
}

/// Lets an output be used as its `task`.
macro_rules! derefs_to_task {
    ($output:ty) => {
        impl std::ops::Deref for $output {
            type Target = Task;

            #[inline(always)]
            fn deref(&self) -> &Task {
                &self.task
            }
        }

        impl std::ops::DerefMut for $output {
            #[inline(always)]
            fn deref_mut(&mut self) -> &mut Task {
                &mut self.task
            }
        }
    };
}
pub(crate) use derefs_to_task;
