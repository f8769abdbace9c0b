//! The numbers of the guest ABI, version 1.

pub mod call {
    pub const DESCRIBE: u32 = 1;
    pub const OPEN: u32 = 2;
    pub const EXECUTE: u32 = 3;
    pub const TICK: u32 = 4;
    pub const DRAIN: u32 = 5;
    pub const FINISH: u32 = 6;
    pub const NEXT: u32 = 7;
    pub const VERDICTS: u32 = 8;
    pub const ACTIVATE: u32 = 9;
    pub const DEACTIVATE: u32 = 10;
    pub const CLOSE: u32 = 11;
}

pub mod op {
    pub const EMIT: u8 = 1;
    pub const ACK: u8 = 2;
    pub const FAIL: u8 = 3;
    pub const EXTEND: u8 = 4;
    pub const MESSAGE: u8 = 5;
    pub const BAD_INPUT: u8 = 6;
    pub const PROGRESS: u8 = 7;
    pub const METRIC: u8 = 8;
    pub const DESCRIPTION: u8 = 9;
}

#[derive(Clone, Copy, Debug)]
pub enum Cause {
    Error = 0,
    Reject = 1,
    Unavailable = 2,
}

#[derive(Clone, Copy)]
pub enum Tracking {
    Untracked = 0,
    Tracked = 1,
    WithVerdict = 2,
}

#[derive(Clone, Copy, PartialEq)]
pub enum MetricKind {
    Counter = 0,
    Gauge = 1,
}

#[derive(Clone, Copy)]
pub enum Level {
    Debug = 0,
    Info = 1,
    Warn = 2,
    Error = 3,
}

/// The task of an emit that is not direct.
pub const ANY_TASK: u32 = u32::MAX;
/// Ids start at 1.
pub const NO_TUPLE: u64 = 0;
pub const MAX_METRICS: usize = 64;
pub const MAX_CURSOR: usize = 64 << 10;

/// Returns the `N` bytes at an offset of a payload.
#[inline(always)]
pub fn bytes_at<const N: usize>(data: &[u8], at: usize) -> [u8; N] {
    *data[at..].first_chunk().expect("the payload is cut short")
}
