//! Runs a bolt's `request` hook ahead of its `execute`.

const failure = @import("failure.zig");
const host = @import("host.zig");
const http = @import("http.zig");
const lifetime = @import("lifetime.zig");
const records = @import("records.zig");
const Tuple = @import("tuple.zig").Tuple;

/// How many tuples may have been asked for their request and not yet executed.
const window = 64;

const Turn = union(enum) {
    none,
    sent: u32,
    /// The result, in `scratch`.
    taken: []const u8,
    /// The hook's failure, with a reason of its own.
    failed: failure.Failure,
};

var turns: [window]Turn = undefined;
/// That of the tuple in execute.
var turn: Turn = .none;

/// A declaration is the hook only if it returns a request, so a bolt may use the name for something else.
pub fn hasHook(comptime Bolt: type) bool {
    if (!@hasDecl(Bolt, "request")) return false;
    const info = @typeInfo(@TypeOf(Bolt.request));
    if (info != .@"fn") return false;
    const Returned = info.@"fn".return_type orelse return false;
    const Made = if (@typeInfo(Returned) == .error_union) @typeInfo(Returned).error_union.payload else Returned;
    return Made == http.Request or Made == ?http.Request;
}

/// Fills the window that starts at tuple `i`, and starts that tuple's turn. It returns false if it has failed the tuple.
pub fn begin(bolt: anytype, batch: []const u8, i: usize, comptime waits: bool) bool {
    const count = host.load(u32, batch.ptr + 8);
    var later = if (i == 0) 0 else i + window - 1;
    while (later < @min(count, i + window)) : (later += 1) {
        turns[later % window] = ask(bolt, batch, later);
        lifetime.sweep();
        failure.forget();
    }
    const id = host.load(u64, batch.ptr) +% i;
    switch (turns[i % window]) {
        .failed => |why| {
            records.fail(id, why.cause, why.reason);
            host.allocator.free(why.reason);
            return false;
        },
        .sent => |handle| {
            records.flush(); // Finished tuples must not wait for this one's server.
            turn = .{ .sent = handle };
            if (waits) _ = response() catch |err| {
                const why = failure.explain(err);
                records.fail(id, why.cause, why.reason);
                turn = .none;
                return false;
            };
        },
        else => {},
    }
    return true;
}

fn ask(bolt: anytype, batch: []const u8, i: usize) Turn {
    const ends = batch.ptr + host.load(u32, batch.ptr + 20);
    const start = if (i == 0) 0 else host.load(u32, ends + @sizeOf(u32) * (i - 1));
    const at = batch.ptr + host.load(u32, batch.ptr + 24) + start;
    const id = host.load(u64, batch.ptr) +% i;
    lifetime.current = id;
    const tuple: Tuple = .{ .value = .{ .at = at, .owner = .{ .id = id } }, .input_index = host.load(u32, batch.ptr + 12) };
    const request = call(bolt, tuple) catch |err| {
        const why = failure.explain(err);
        if (why.culprit) |culprit| if (culprit.id != id) failure.stop(err);
        return .{ .failed = .{ .cause = why.cause, .reason = host.allocator.dupe(u8, why.reason) catch host.outOfMemory() } };
    };
    return .{ .sent = http.send(request orelse return .none).handle };
}

inline fn call(bolt: anytype, tuple: Tuple) anyerror!?http.Request {
    const params = @typeInfo(@TypeOf(@TypeOf(bolt.*).request)).@"fn".params;
    if (params.len != 2) @compileError("request takes (self, a struct or shamal.Tuple)");
    const made = bolt.request(if (params[1].type == Tuple) tuple else try tuple.as(params[1].type.?));
    return if (@typeInfo(@TypeOf(made)) == .error_union) try made else made;
}

pub fn response() http.Error!http.Response {
    if (turn == .sent) {
        const result = host.httpResult(turn.sent, lifetime.scratch());
        turn = .{ .taken = result };
    }
    if (turn == .taken) return http.parse(turn.taken);
    return failure.fail(.@"error", "there is no response, since `request` gave no request", .{});
}

/// Returns the error of a request that execute did not ask about.
pub fn checkUnasked() http.Error!void {
    if (turn == .sent) _ = try response();
}

/// Ends the turn. The request of a tuple that has failed may still matter, so it is not cancelled.
pub fn end() void {
    checkUnasked() catch {};
    turn = .none;
}
