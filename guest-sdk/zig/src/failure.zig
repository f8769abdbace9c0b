//! Carries a reason beside an error, since Zig's errors have no payload.

const host = @import("host.zig");
const records = @import("records.zig");
const Owner = @import("lifetime.zig").Owner;

pub const Cause = enum(u8) {
    /// The message is replayed, up to `max_attempts`.
    @"error",
    /// The message becomes a dead letter at once.
    reject,
    /// The message is replayed with back-off, at no cost in attempts.
    unavailable,
};

pub const Failure = struct {
    cause: Cause,
    reason: []const u8,
    /// Whose field was bad.
    culprit: ?Owner = null,
};

const max_reason = 2048;
var text: [max_reason]u8 = undefined;
var noted: Failure = undefined;
/// The error that `noted` explains. Any other was not made with it.
var noted_for: ?anyerror = null;

/// Makes an error with a cause and a reason: `return shamal.fail(.reject, "bad price {d}", .{price});`.
pub fn fail(cause: Cause, comptime format: []const u8, args: anytype) error{Failed} {
    note(error.Failed, .{ .cause = cause, .reason = host.print(&text, format, args) });
    return error.Failed;
}

pub fn badField(culprit: Owner, comptime format: []const u8, args: anytype) error{BadField} {
    note(error.BadField, .{ .cause = .reject, .reason = host.print(&text, format, args), .culprit = culprit });
    return error.BadField;
}

fn note(err: anyerror, failure: Failure) void {
    noted = failure;
    noted_for = err;
}

pub inline fn forget() void {
    noted_for = null;
}

pub fn explain(err: anyerror) Failure {
    if (noted_for) |known| if (known == err) return noted;
    return .{ .cause = .@"error", .reason = @errorName(err) };
}

/// Stops the instance for an error that no tuple in execute can take.
pub fn stop(err: anyerror) noreturn {
    const failure = explain(err);
    if (failure.culprit) |tuple| if (tuple.isKept()) {
        records.fail(tuple.id, .reject, failure.reason);
        records.flush();
    };
    // What a spout has read is good, and may not come again.
    if (host.call == .next) records.flush();
    host.stop(failure.reason);
}
