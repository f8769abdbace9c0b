//! The cells that the host keeps for each key of a bolt's input.

const std = @import("std");
const buffer = @import("buffer.zig");
const encode = @import("encode.zig");
const host = @import("host.zig");
const lifetime = @import("lifetime.zig");
const Tuple = @import("tuple.zig").Tuple;
const values = @import("value.zig");

/// Takes a value or a key in one call to the host. A larger one needs a second.
var small: [1024]u8 = undefined;
/// How many walks have begun. The host keeps the place of the last alone.
var walks: u32 = 0;

pub fn isDeclared(comptime Component: type) bool {
    return @hasDecl(Component, "keeps_state") and @TypeOf(Component.keeps_state) == bool and Component.keeps_state;
}

/// The cells of the current key: in `execute` that of the input, and otherwise the one that `Keys` gave last.
/// Using it with no current key, or without `pub const keeps_state = true;`, stops the instance.
pub const State = struct {
    /// Reads a cell, or returns null if it has no value. What it reads is valid until your function
    /// returns or moves to another key.
    pub inline fn get(_: State, comptime T: type, name: []const u8) values.ReadError!?T {
        const size = host.stateGet(name, &small);
        if (size == 0) return null;
        const borrows = switch (@typeInfo(T)) {
            .bool, .int, .float, .@"enum" => false,
            else => true,
        };
        const at: [*]const u8 = if (size > small.len) getLarge(name, size) orelse return null else if (borrows) keep(size) else &small;
        const value: values.Value = .{ .at = at, .owner = .{ .id = lifetime.current, .is_state = true }, .name = name };
        return try value.as(T);
    }

    /// Sets a cell to a value that does not expire. It takes whatever a field can be.
    pub inline fn put(_: State, name: []const u8, value: anytype) void {
        write(name, value, 0);
    }

    /// Sets a cell to a value that expires after `ttl_ms` milliseconds, or after 1 if that is 0.
    pub inline fn putFor(_: State, name: []const u8, value: anytype, ttl_ms: u64) void {
        write(name, value, @intCast(std.math.clamp(ttl_ms, 1, std.math.maxInt(i64))));
    }

    pub fn delete(_: State, name: []const u8) void {
        host.statePut(name, "", 0);
    }

    /// Begins a walk over the task's keys, in `tick`, `drain` or `finish`. Walks cannot be nested.
    pub fn keys(_: State) Keys {
        walks +%= 1;
        return .{ .walk = walks };
    }
};

/// A walk over the task's keys, in an order that means nothing. Its members are private.
pub const Keys = struct {
    walk: u32,
    place: enum { start, middle, end } = .start,

    /// Moves to the next key, a tuple of the grouping fields that is valid until the next move.
    pub fn next(keys: *Keys) ?Tuple {
        if (keys.walk != walks) @panic("walks over keys cannot be nested: end one first");
        if (keys.place == .end) return null;
        lifetime.forgetState();
        const first = keys.place == .start;
        var room: []u8 = &small;
        var size = host.stateNext(first, room);
        while (size > room.len) : (size = host.stateNext(first, room)) room = allocate(size);
        keys.place = if (size == 0) .end else .middle;
        if (size == 0) return null;
        return .{ .value = .{ .at = if (room.ptr == &small) keep(size) else room.ptr, .owner = .{ .is_state = true } }, .input_index = 0 };
    }
};

/// Borrows the end of the records' buffer.
inline fn write(name: []const u8, value: anytype, ttl_ms: i64) void {
    const start = buffer.size;
    encode.write(value);
    host.statePut(name, buffer.written()[start..], ttl_ms);
    buffer.size = start;
}

/// Copies what has just been read out of the way of the next read.
fn keep(size: usize) [*]const u8 {
    const copy = allocate(size);
    buffer.copy(copy.ptr, small[0..size]);
    return copy.ptr;
}

/// Returns null if the value has expired since its size was asked.
fn getLarge(name: []const u8, size: usize) ?[*]const u8 {
    const value = allocate(size);
    return if (host.stateGet(name, value) == 0) null else value.ptr;
}

fn allocate(size: usize) []u8 {
    return lifetime.stateAllocator().alloc(u8, size) catch host.outOfMemory();
}
