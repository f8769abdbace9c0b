//! The ABI's imports and numbers, and the call in progress.

const std = @import("std");

pub const Call = enum(u32) { describe = 1, open, execute, tick, drain, finish, next, verdicts, activate, deactivate, close, _ };
pub const Op = enum(u8) { emit = 1, ack, fail, extend, message, bad_input, progress, metric, description };

pub const allocator = std.heap.wasm_allocator;

pub var call: Call = .describe;

const imports = struct {
    extern "shamal" fn input(to: [*]u8, size: usize) void;
    extern "shamal" fn output(records: [*]const u8, size: usize) void;
    extern "shamal" fn log(level: u32, line: [*]const u8, size: usize) void;
    extern "shamal" fn abort(message: [*]const u8, size: usize) noreturn;
    extern "shamal" fn http_send(request: [*]const u8, size: usize) u32;
    extern "shamal" fn http_wait(handle: u32) usize;
    extern "shamal" fn http_take(handle: u32, to: ?[*]u8, size: usize) void;
    extern "shamal" fn state_get(name: [*]const u8, name_size: usize, to: [*]u8, size: usize) usize;
    extern "shamal" fn state_put(name: [*]const u8, name_size: usize, value: [*]const u8, size: usize, ttl_ms: i64) void;
    extern "shamal" fn state_next(first: u32, to: [*]u8, size: usize) usize;
};

var payload: std.array_list.Aligned(u8, .@"8") = .empty;

/// Returns the call's payload, which the next one overwrites.
pub fn receive(size: usize) []align(8) u8 {
    payload.resize(allocator, size) catch outOfMemory();
    imports.input(payload.items.ptr, size);
    return payload.items;
}

pub fn output(records: []const u8) void {
    imports.output(records.ptr, records.len);
}

pub fn log(level: u32, line: []const u8) void {
    imports.log(level, line.ptr, line.len);
}

pub fn httpSend(request: []const u8) u32 {
    return imports.http_send(request.ptr, request.len);
}

/// Waits for a request's result, and frees its handle.
pub fn httpResult(handle: u32, from: std.mem.Allocator) []const u8 {
    const result = from.alloc(u8, imports.http_wait(handle)) catch outOfMemory();
    imports.http_take(handle, result.ptr, result.len);
    return result;
}

pub fn httpCancel(handle: u32) void {
    imports.http_take(handle, null, 0);
}

/// Returns the size of a cell's value, which is copied only if it fits.
pub inline fn stateGet(name: []const u8, to: []u8) usize {
    return imports.state_get(name.ptr, name.len, to.ptr, to.len);
}

pub inline fn statePut(name: []const u8, value: []const u8, ttl_ms: i64) void {
    imports.state_put(name.ptr, name.len, value.ptr, value.len, ttl_ms);
}

/// Returns the size of a key, which is copied and moved to only if it fits.
pub fn stateNext(first: bool, to: []u8) usize {
    return imports.state_next(@intFromBool(first), to.ptr, to.len);
}

pub fn stop(message: []const u8) noreturn {
    @branchHint(.cold);
    imports.abort(message.ptr, message.len);
}

pub fn outOfMemory() noreturn {
    stop("out of memory: raise limits.memory, or look for a leak");
}

/// Formats into `buffer`, cutting what is too long between characters.
pub fn print(buffer: []u8, comptime format: []const u8, args: anytype) []const u8 {
    return std.fmt.bufPrint(buffer, format, args) catch cutShort(buffer);
}

fn cutShort(full: []u8) []const u8 {
    var size = full.len - 3;
    while (size > 0 and full[size] & 0xc0 == 0x80) size -= 1;
    @memset(full[size..][0..3], '.');
    return full[0 .. size + 3];
}

pub inline fn load(comptime T: type, from: [*]const u8) T {
    return std.mem.readInt(T, from[0..@sizeOf(T)], .little);
}
