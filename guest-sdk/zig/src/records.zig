//! Frames records, merges acks and hands the buffer to the host.

const std = @import("std");
const buffer = @import("buffer.zig");
const host = @import("host.zig");
const Cause = @import("failure.zig").Cause;

const flush_at = 64 << 10;
const header_size = 8;
pub const any_task = std.math.maxInt(u32);
pub const no_batch = std.math.maxInt(u64);

/// Where the records of a basic bolt's current tuple start. Otherwise 0.
pub var mark: usize = 0;
/// The first id of the batch in execute.
pub var batch_first: u64 = no_batch;
/// Has each fail handed over at once, since a late one would not undo its tuple's writes.
pub var keeps_state = false;

var first_ack: u64 = 0;
var acks: u32 = 0;

/// Starts a record, and returns its place for `end`.
pub inline fn begin(op: host.Op, flag: u8, stream: u16) usize {
    const start = buffer.size;
    buffer.store(u32, buffer.extend(header_size), @intFromEnum(op) | @as(u32, flag) << 8 | @as(u32, stream) << 16);
    return start;
}

pub inline fn end(start: usize) void {
    seal(start);
    flushIfFull();
}

inline fn seal(start: usize) void {
    buffer.setInt(u32, start + 4, buffer.size -% start -% header_size);
}

/// Counting from the mark keeps a basic tuple's emits together, so that a failure can drop them.
pub inline fn flushIfFull() void {
    if (buffer.size -% mark >= flush_at) flush();
}

/// Hands buffered emits and acks to the host now, and blocks under back-pressure.
/// That happens anyway every 64 KiB and when a call ends.
pub noinline fn flush() void {
    writeAcks();
    if (buffer.size > 0) host.output(buffer.written());
    buffer.size = 0;
    mark = 0;
}

pub inline fn ack(id: u64) void {
    // Only acks of the current batch may share a record.
    if (id != first_ack +% acks or first_ack < batch_first) {
        writeAcks();
        first_ack = id;
    }
    acks +%= 1;
}

pub fn writeAcks() void {
    if (acks == 0) return;
    const start = begin(.ack, 0, 0);
    buffer.int(u64, first_ack);
    buffer.int(u32, acks);
    seal(start);
    acks = 0;
}

pub fn fail(id: u64, cause: Cause, reason: []const u8) void {
    writeAcks();
    const start = begin(.fail, @intFromEnum(cause), 0);
    buffer.int(u64, id);
    buffer.bytes(reason);
    end(start);
    if (keeps_state) flush();
}

pub fn extend(id: u64) void {
    const start = begin(.extend, 0, 0);
    buffer.int(u64, id);
    seal(start);
    flush();
}

/// An index that is out of range must be refused by the host, and not mean any task.
pub inline fn directTask(task: ?u32) u32 {
    return if (task) |index| @min(index, any_task - 1) else any_task;
}
