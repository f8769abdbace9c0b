//! The Shamal SDK for Zig: spouts and bolts as WebAssembly modules.
//! Calls to an instance never overlap, and each task has variables of its own.

const std = @import("std");
const host = @import("host.zig");
const http = @import("http.zig");
const task = @import("task.zig");
const values = @import("value.zig");

pub const register = @import("component.zig").register;
pub const Stream = @import("streams.zig").Stream;

pub const Output = @import("bolt.zig").Output;
pub const RichOutput = @import("bolt.zig").RichOutput;
pub const Source = @import("spout.zig").Source;
pub const Outcome = @import("spout.zig").Outcome;

pub const State = @import("state.zig").State;
pub const Keys = @import("state.zig").Keys;

pub const Tuple = @import("tuple.zig").Tuple;
pub const Value = values.Value;
pub const Any = values.Any;
pub const Bytes = values.Bytes;
pub const Ext = values.Ext;
pub const ReadError = values.ReadError;

pub const Cause = @import("failure.zig").Cause;
pub const fail = @import("failure.zig").fail;

pub const Request = http.Request;
pub const Headers = http.Headers;
pub const Response = http.Response;
pub const Pending = http.Pending;
pub const HttpError = http.Error;
pub const fetch = http.fetch;
pub const send = http.send;
pub const escape = http.escape;

pub const Context = task.Context;
pub const Input = task.Input;
pub const context = task.context;
pub const config = task.config;
pub const directTasks = task.directTasks;
pub const log = task.log;
pub const count = @import("metrics.zig").count;
pub const gauge = @import("metrics.zig").gauge;
pub const scratch = @import("lifetime.zig").scratch;
pub const flush = @import("records.zig").flush;

/// Reports a panic's message to the host. The root file declares `pub const panic = shamal.panic;`.
pub const panic = std.debug.FullPanic(report);

fn report(message: []const u8, _: ?usize) noreturn {
    host.stop(message);
}
