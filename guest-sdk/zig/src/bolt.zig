//! What bolts emit and settle with, and the loop over a batch.

const ahead = @import("ahead.zig");
const buffer = @import("buffer.zig");
const encode = @import("encode.zig");
const failure = @import("failure.zig");
const host = @import("host.zig");
const http = @import("http.zig");
const lifetime = @import("lifetime.zig");
const records = @import("records.zig");
const state = @import("state.zig");
const streams = @import("streams.zig");
const Tuple = @import("tuple.zig").Tuple;

/// A basic bolt's output. Emits are anchored to the input, which is acked or failed for it.
pub const Output = struct {
    /// The current key's cells, for a bolt that declares `keeps_state`.
    state: state.State = .{},

    pub const Options = struct {
        stream: ?[]const u8 = null,
        /// For `grouping: direct`.
        task: ?u32 = null,
        /// If an unanchored emit is lost or fails, nothing is replayed.
        anchored: bool = true,
    };

    /// Sends a struct's fields on the default stream.
    pub inline fn emit(out: Output, fields: anytype) void {
        out.emitWith(.{}, fields);
    }

    pub inline fn emitWith(_: Output, options: Options, fields: anytype) void {
        const start = records.begin(.emit, 0, streams.index(options.stream));
        const task: u64 = records.directTask(options.task);
        if (options.anchored and lifetime.current != 0) {
            const to = buffer.extend(16);
            buffer.store(u64, to, 1 << 32 | task);
            buffer.store(u64, to + 8, lifetime.current);
        } else buffer.int(u64, task);
        encode.tuple(fields);
        records.end(start);
    }

    /// Starts the current tuple's `message_timeout` again, and flushes. Outside `execute` it does nothing.
    pub fn extend(_: Output) void {
        if (lifetime.current != 0) records.extend(lifetime.current);
    }

    /// Waits for the result of what `request` gave for the current tuple. It is an error if that was null.
    /// If `execute` never asks, the request is still waited for, and its error fails the tuple.
    pub fn response(_: Output) http.Error!http.Response {
        return ahead.response();
    }
};

/// A rich bolt's output. It anchors, acks and fails for itself, at once or in a later call.
pub const RichOutput = struct {
    /// The current key's cells, for a bolt that declares `keeps_state`.
    state: state.State = .{},

    pub const Options = struct {
        /// It has no default, so that tracking is never dropped by accident.
        anchors: []const Tuple,
        stream: ?[]const u8 = null,
        /// For `grouping: direct`.
        task: ?u32 = null,
    };

    /// Sends a struct's fields on the default stream, in the trees of these unsettled tuples.
    pub fn emit(out: RichOutput, anchors: []const Tuple, fields: anytype) void {
        out.emitWith(.{ .anchors = anchors }, fields);
    }

    pub fn emitWith(_: RichOutput, options: Options, fields: anytype) void {
        records.writeAcks(); // The host must see an ack that came before its anchor.
        const start = records.begin(.emit, 0, streams.index(options.stream));
        buffer.int(u32, records.directTask(options.task));
        buffer.int(u32, options.anchors.len);
        for (options.anchors) |anchor| buffer.int(u64, anchor.value.owner.id);
        encode.tuple(fields);
        records.end(start);
    }

    pub fn ack(_: RichOutput, tuple: Tuple) void {
        tuple.value.owner.release();
        records.ack(tuple.value.owner.id);
        records.flushIfFull();
    }

    /// Fails a tuple as returning `err` would. `shamal.fail` makes one with a cause and a reason.
    pub fn fail(_: RichOutput, tuple: Tuple, err: anyerror) void {
        const why = failure.explain(err);
        tuple.value.owner.release();
        records.fail(tuple.value.owner.id, why.cause, why.reason);
    }

    /// Starts a tuple's `message_timeout` again, and flushes.
    pub fn extend(_: RichOutput, tuple: Tuple) void {
        records.extend(tuple.value.owner.id);
    }

    /// Returns the response to what `request` gave for the tuple in `execute`. It is an error if that was null.
    /// A tuple whose request had no response fails before `execute`: once the bolt has it, nothing else may fail it.
    pub fn response(_: RichOutput) http.Error!http.Response {
        return ahead.response();
    }
};

pub fn execute(bolt: anytype, comptime In: type, comptime Out: type, batch: []align(8) u8) void {
    const has_hook = comptime ahead.hasHook(@TypeOf(bolt.*));
    const first = host.load(u64, batch.ptr);
    const input = host.load(u32, batch.ptr + 12);
    const position: *volatile u32 = @ptrCast(batch.ptr + 16);
    var ends: [*]const u8 = batch.ptr + host.load(u32, batch.ptr + 20);
    const data = batch.ptr + host.load(u32, batch.ptr + 24);
    var start: u32 = 0;
    records.batch_first = first;
    for (0..host.load(u32, batch.ptr + 8)) |i| {
        position.* = i;
        const end = host.load(u32, ends);
        if (!has_hook or ahead.begin(bolt, batch, i, Out == RichOutput)) {
            lifetime.current = first +% i;
            if (Out == RichOutput) executeRich(bolt, data[start..end], input) else executeBasic(bolt, In, data + start, input);
            if (has_hook) ahead.end();
        }
        lifetime.sweep();
        if (comptime state.isDeclared(@TypeOf(bolt.*))) lifetime.forgetState();
        failure.forget();
        records.flushIfFull();
        start = end;
        ends += @sizeOf(u32);
    }
    lifetime.current = 0;
    records.batch_first = records.no_batch;
}

inline fn executeBasic(bolt: anytype, comptime In: type, at: [*]const u8, input: u32) void {
    const id = lifetime.current;
    records.mark = buffer.size;
    defer records.mark = 0;
    callBasic(bolt, In, .{ .value = .{ .at = at, .owner = .{ .id = id } }, .input_index = input }) catch |err| {
        const why = failure.explain(err);
        if (why.culprit) |culprit| if (culprit.id != id) failure.stop(err);
        buffer.size = records.mark;
        return records.fail(id, why.cause, why.reason);
    };
    records.ack(id);
}

inline fn callBasic(bolt: anytype, comptime In: type, tuple: Tuple) anyerror!void {
    try @as(anyerror!void, bolt.execute(if (In == Tuple) tuple else try tuple.as(In), .{}));
    if (comptime ahead.hasHook(@TypeOf(bolt.*))) try ahead.checkUnasked();
}

fn executeRich(bolt: anytype, encoded: []const u8, input: u32) void {
    const slot = lifetime.keep(lifetime.current, encoded);
    const owner: lifetime.Owner = .{ .id = slot.id, .slot = slot };
    const tuple: Tuple = .{ .value = .{ .at = slot.copy.ptr, .owner = owner }, .input_index = input };
    @as(anyerror!void, bolt.execute(tuple, .{})) catch |err| {
        const culprit = failure.explain(err).culprit orelse owner;
        if (culprit.id != owner.id or !owner.isKept()) failure.stop(err);
        RichOutput.fail(.{}, tuple, err);
    };
}
