//! What spouts emit with, and their two calls that have payloads.

const std = @import("std");
const buffer = @import("buffer.zig");
const encode = @import("encode.zig");
const host = @import("host.zig");
const lifetime = @import("lifetime.zig");
const records = @import("records.zig");
const streams = @import("streams.zig");

const max_cursor = 64 << 10;
const input_ended = -1;

/// How a message ended.
pub const Outcome = enum { acked, dead_lettered };

var state: struct { room: u32, sent: bool = false, ended: bool = false, wait: ?u31 = null } = .{ .room = 0 };

/// A spout's output.
pub const Source = struct {
    pub const Options = struct {
        stream: ?[]const u8 = null,
        /// For `grouping: direct`.
        task: ?u32 = null,
        /// Up to 64 KiB that mean "go on after this message".
        cursor: []const u8 = "",
        tracking: Tracking = .tracked,
    };

    pub const Tracking = union(enum(u8)) {
        /// Delivered at most once.
        untracked,
        /// Replayed by the host until it is acked or a dead letter.
        tracked,
        /// Tracked, and the spout's `verdict` hears the outcome under this id.
        id: u64,
    };

    pub const BadInput = struct {
        /// Where it was read, such as "orders.csv:12".
        origin: []const u8,
        reason: []const u8,
        raw: []const u8,
        cursor: []const u8 = "",
    };

    /// Sends a struct's fields as a tracked message on the default stream.
    pub fn emit(out: Source, fields: anytype) void {
        out.emitWith(.{}, fields);
    }

    pub fn emitWith(_: Source, options: Options, fields: anytype) void {
        const start = records.begin(.message, @intFromEnum(options.tracking), streams.index(options.stream));
        buffer.int(u32, records.directTask(options.task));
        buffer.int(u32, cursorSize(options.cursor));
        buffer.int(u64, if (options.tracking == .id) options.tracking.id else 0);
        buffer.bytes(options.cursor);
        encode.tuple(fields);
        send(start);
    }

    /// Stores input that cannot be made a tuple as a dead letter.
    pub fn badInput(_: Source, bad: BadInput) void {
        const start = records.begin(.bad_input, 0, 0);
        for ([_]u32{ cursorSize(bad.cursor), bad.origin.len, bad.reason.len }) |size| buffer.int(u32, size);
        for ([_][]const u8{ bad.cursor, bad.origin, bad.reason, bad.raw }) |part| buffer.bytes(part);
        send(start);
    }

    /// Returns how many more messages go without blocking.
    pub fn room(_: Source) u32 {
        return state.room;
    }

    /// Drives the progress bar, in any one unit.
    pub fn progress(_: Source, done: u64, total: u64) void {
        const start = records.begin(.progress, 0, 0);
        buffer.int(u64, done);
        buffer.int(u64, total);
        records.end(start);
    }

    /// Pauses after this call. By default there is no pause, or 1 ms if nothing was emitted.
    pub fn wait(_: Source, milliseconds: u32) void {
        state.wait = std.math.lossyCast(u31, milliseconds);
    }

    /// Says that the input has ended.
    pub fn end(_: Source) void {
        state.ended = true;
    }
};

fn send(record: usize) void {
    state.room -|= 1;
    state.sent = true;
    records.end(record);
}

fn cursorSize(cursor: []const u8) u32 {
    if (cursor.len > max_cursor) std.debug.panic("a cursor has {d} bytes, and the limit is {d}", .{ cursor.len, max_cursor });
    return cursor.len;
}

pub fn next(spout: anytype, payload: []const u8) anyerror!i32 {
    state = .{ .room = host.load(u32, payload.ptr) };
    try @as(anyerror!void, spout.next(.{}));
    return if (state.ended) input_ended else state.wait orelse @intFromBool(!state.sent);
}

pub fn verdicts(spout: anytype, payload: []const u8) anyerror!void {
    var rest = payload;
    while (rest.len > 0) : (rest = rest[9..]) {
        try @as(anyerror!void, spout.verdict(host.load(u64, rest.ptr), if (rest[8] == 0) .acked else .dead_lettered));
        lifetime.sweep();
    }
}
