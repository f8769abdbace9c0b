//! The one buffer that records, and the tuples in them, are written to.

const std = @import("std");
const host = @import("host.zig");

var memory: []u8 = &.{};
pub var size: usize = 0;

pub fn written() []u8 {
    return memory[0..size];
}

/// Adds `count` bytes for the caller to fill.
pub inline fn extend(count: usize) [*]u8 {
    @setRuntimeSafety(false);
    if (memory.len - size < count) grow(count);
    defer size += count;
    return memory.ptr + size;
}

noinline fn grow(count: usize) void {
    @branchHint(.cold);
    // The allocator rounds up to a power of two, less a word of its own.
    const rounded = std.math.ceilPowerOfTwo(usize, size +| count +| 64) catch host.outOfMemory();
    memory = host.allocator.realloc(memory, rounded - 32) catch host.outOfMemory();
}

pub inline fn int(comptime T: type, number: T) void {
    store(T, extend(@sizeOf(T)), number);
}

pub inline fn constant(comptime text: []const u8) void {
    extend(text.len)[0..text.len].* = text[0..text.len].*;
}

pub inline fn bytes(from: []const u8) void {
    copy(extend(from.len), from);
}

pub inline fn store(comptime T: type, to: [*]u8, number: T) void {
    std.mem.writeInt(T, to[0..@sizeOf(T)], number, .little);
}

/// memory.copy is a call into the host, which costs more than moving a word or two.
pub inline fn copy(to: [*]u8, from: []const u8) void {
    @setRuntimeSafety(false);
    if (from.len > 16) return @memcpy(to, from);
    inline for (.{ u64, u32, u16, u8 }) |Word| {
        if (from.len >= @sizeOf(Word)) {
            const last = from.len - @sizeOf(Word);
            store(Word, to, host.load(Word, from.ptr));
            return store(Word, to + last, host.load(Word, from.ptr + last));
        }
    }
}

/// Overwrites a number that was written earlier.
pub inline fn setInt(comptime T: type, offset: usize, number: T) void {
    store(T, memory.ptr + offset, number);
}
