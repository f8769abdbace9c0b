//! Tells the harness when a bolt had its first tuple, and when its input ended.

use shamal::{Output, Stream, fields};

/// The stream that carries timings.
pub const STREAM: Stream = Stream::new("span");

// std has no clock on wasm32-unknown-unknown, though the host offers one to every module.
#[link(wasm_import_module = "wasi_snapshot_preview1")]
unsafe extern "C" {
    safe fn clock_time_get(clock: u32, precision: u64, time: &mut u64) -> u32;
}

fn read(clock: u32) -> u64 {
    let mut time = 0;
    assert_eq!(clock_time_get(clock, 1, &mut time), 0, "no clock");
    time
}

/// Nanoseconds that never go back.
pub fn monotonic() -> u64 {
    read(1)
}

/// One task's timings, in nanoseconds since 1970.
#[derive(Default)]
pub struct Span {
    first: u64,
}

impl Span {
    /// Notes the time of the first call.
    #[inline(always)]
    pub fn touch(&mut self) {
        if self.first == 0 {
            self.first = read(0);
        }
    }

    /// Emits the timings, if there was a tuple.
    pub fn finish(&self, out: &mut Output) {
        if self.first != 0 {
            out.stream("span")
                .emit(fields! { "first": self.first, "last": read(0) });
        }
    }
}
