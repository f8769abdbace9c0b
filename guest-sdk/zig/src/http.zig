//! Outbound HTTP: requests, and what comes of them.

const std = @import("std");
const buffer = @import("buffer.zig");
const encode = @import("encode.zig");
const failure = @import("failure.zig");
const host = @import("host.zig");
const lifetime = @import("lifetime.zig");
const msgpack = @import("msgpack.zig");
const values = @import("value.zig");

/// Returned from `execute`, it fails the tuple with the right cause and reason.
pub const Error = error{Failed};

pub const Request = struct {
    url: []const u8,
    method: []const u8 = "GET",
    headers: Headers = .{},
    body: []const u8 = "",
    /// Bounds the whole exchange. 0 is the default of 10 s, and the host allows 60 s at most.
    timeout_ms: u32 = 0,
};

/// A request's headers: `.of(&.{.{ "Authorization", token }})`. Its members are private.
pub const Headers = struct {
    pairs: []const [2][]const u8 = &.{},

    /// Copies the list to `scratch`, since a literal would not outlive the `request` that returns it.
    pub fn of(pairs: []const [2][]const u8) Headers {
        return .{ .pairs = lifetime.scratch().dupe([2][]const u8, pairs) catch host.outOfMemory() };
    }
};

/// Sends a request and waits. Any status is a response. The error is a reject if the request is
/// malformed or past a limit, and unavailable if the server cannot be reached in time or is not granted.
pub fn fetch(request: Request) Error!Response {
    var pending = send(request);
    return pending.wait();
}

/// Starts a request and does not wait. An instance may have 256 that are neither waited for nor cancelled.
pub fn send(request: Request) Pending {
    // The end of the records' buffer is free between two records.
    const start = buffer.size;
    defer buffer.size = start;
    encode.container(.map, 5);
    inline for (.{ "url", request.url, "method", request.method, "timeout_ms", request.timeout_ms }) |item| encode.write(item);
    inline for (.{ "body", values.Bytes{ .data = request.body }, "headers" }) |item| encode.write(item);
    encode.container(.map, request.headers.pairs.len);
    for (request.headers.pairs) |pair| for (pair) |text| encode.write(text);
    return .{ .handle = host.httpSend(buffer.written()[start..]) };
}

/// A request in flight, which may be kept for a later call. Its members are private.
pub const Pending = struct {
    /// It is 0 once freed.
    handle: u32,

    /// Waits for the result, as `fetch` does. The response is in `scratch`.
    pub fn wait(pending: *Pending) Error!Response {
        return pending.waitAlloc(lifetime.scratch());
    }

    /// Waits for a response that lasts until its `deinit`.
    pub fn waitAlloc(pending: *Pending, allocator: std.mem.Allocator) Error!Response {
        const result = pending.take(allocator);
        errdefer allocator.free(result);
        return parse(result);
    }

    /// Cancels the request. After a wait it does nothing, so it suits `defer`.
    pub fn cancel(pending: *Pending) void {
        if (pending.handle != 0) host.httpCancel(pending.handle);
        pending.handle = 0;
    }

    fn take(pending: *Pending, allocator: std.mem.Allocator) []const u8 {
        if (pending.handle == 0) @panic("a request was waited for twice, or after it was cancelled");
        defer pending.handle = 0;
        return host.httpResult(pending.handle, allocator);
    }
};

pub const Response = struct {
    status: u16,
    /// Text or bytes.
    body: []const u8,
    /// These two are private.
    headers: [*]const u8,
    result: []const u8,

    /// Passes a status of 2xx. The error is unavailable for 408, 429 and 5xx, and a reject for any other.
    pub fn ok(response: Response) Error!void {
        const cause: failure.Cause = switch (response.status) {
            200...299 => return,
            408, 429, 500...599 => .unavailable,
            else => .reject,
        };
        return failure.fail(cause, "the server answered with status {d}", .{response.status});
    }

    /// Returns a header, named in any case. Repeated values are joined by ", ".
    pub fn header(response: Response, name: []const u8) ?[]const u8 {
        var reader: msgpack.Reader = .{ .at = response.headers };
        for (0..reader.head().map) |_| {
            const key = reader.string().?;
            const value = reader.string().?;
            if (std.ascii.eqlIgnoreCase(key, name)) return value;
        }
        return null;
    }

    /// Returns the body, or a reject if it is not UTF-8.
    pub fn text(response: Response) Error![]const u8 {
        if (std.unicode.utf8ValidateSlice(response.body)) return response.body;
        return failure.fail(.reject, "the response's body is not UTF-8: read it as bytes", .{});
    }

    /// Frees a response of `waitAlloc`.
    pub fn deinit(response: Response, allocator: std.mem.Allocator) void {
        allocator.free(response.result);
    }
};

/// Reads the host's result, which may be a failure.
pub fn parse(result: []const u8) Error!Response {
    const map: values.Value = .{ .at = result.ptr, .owner = .{} };
    const read = map.as(struct {
        status: u16 = 0,
        headers: values.Value = .{ .at = "\x80", .owner = .{} },
        body: ?values.Bytes,
        @"error": ?[]const u8,
        cause: u8 = 0,
    }) catch |err| failure.stop(err);
    if (read.@"error") |reason| {
        const is_final = read.cause == @intFromEnum(failure.Cause.reject);
        return failure.fail(if (is_final) .reject else .unavailable, "{s}", .{reason});
    }
    const body = if (read.body) |bytes| bytes.data else "";
    return .{ .status = read.status, .body = body, .headers = read.headers.at, .result = result };
}

/// Percent-escapes text, into `scratch`, for one segment of a URL's path or one name or value of its query.
pub fn escape(text: []const u8) []const u8 {
    var escaped = std.ArrayList(u8).initCapacity(lifetime.scratch(), 3 * text.len) catch host.outOfMemory();
    for (text) |byte| switch (byte) {
        'a'...'z', 'A'...'Z', '0'...'9', '-', '.', '_', '~' => escaped.appendAssumeCapacity(byte),
        else => escaped.appendSliceAssumeCapacity("%" ++ std.fmt.bytesToHex([_]u8{byte}, .upper)),
    };
    return escaped.items;
}
