//! The instance's place in the topology, its config and its log.

const std = @import("std");
const host = @import("host.zig");
const lifetime = @import("lifetime.zig");
const values = @import("value.zig");

/// A stream that a bolt reads.
pub const Input = struct { component: []const u8, stream: []const u8 };

/// What the host says at open. It is valid for ever.
pub const Context = struct {
    topology: []const u8,
    component: []const u8,
    /// This task's index from 0, and how many the component has.
    task: u32,
    tasks: u32,
    inputs: []const Input = &.{},
    /// The cursor that a spout should go on after, or null at the beginning.
    cursor: ?values.Bytes = null,
};

var encoded: values.Value = undefined;
var decoded: Context = undefined;

pub fn open(payload: []const u8) !void {
    const copy = try lifetime.scratch().dupe(u8, payload);
    encoded = .{ .at = copy.ptr, .owner = .{} };
    decoded = try encoded.as(Context);
}

pub fn context() *const Context {
    return &decoded;
}

/// Reads the component's `config` map, usually as a struct. What `open` reads is valid for ever.
pub fn config(comptime T: type) values.ReadError!T {
    return encoded.get(T, "config");
}

/// Returns how many tasks a direct emit can choose from: 0 if nothing reads the stream directly.
pub fn directTasks(stream: []const u8) u32 {
    const by_stream = encoded.get(values.Value, "direct_tasks") catch return 0;
    return (by_stream.get(?u32, stream) catch null) orelse 0;
}

/// Writes one line to the task's log.
pub fn log(level: std.log.Level, comptime format: []const u8, args: anytype) void {
    var line: [4096]u8 = undefined;
    host.log(switch (level) {
        .debug => 0,
        .info => 1,
        .warn => 2,
        .err => 3,
    }, host.print(&line, format, args));
}
