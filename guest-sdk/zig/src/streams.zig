//! The streams that the component declares.

const std = @import("std");
const host = @import("host.zig");

pub const Stream = struct {
    name: []const u8,
    /// Lets `shamal validate` check the groupings of those who read the stream.
    fields: ?[]const []const u8 = null,
};

const default = "default";

var declared: []const Stream = &.{};
var default_index: ?u16 = null;

/// `fields` declares the stream "default" and `streams` any others. With `streams`
/// and no `fields` there is no default stream, unless `streams` names it.
pub fn of(comptime Component: type) []const Stream {
    const others: []const Stream = if (@hasDecl(Component, "streams")) &Component.streams else &.{};
    if (@hasDecl(Component, "fields")) return [_]Stream{.{ .name = default, .fields = &Component.fields }} ++ others;
    return if (others.len > 0) others else &.{.{ .name = default }};
}

pub fn declare(streams: []const Stream) void {
    declared = streams;
    default_index = find(default);
}

/// Returns a stream's index. Null names the default stream.
pub inline fn index(name: ?[]const u8) u16 {
    return (if (name) |other| find(other) else default_index) orelse undeclared(name orelse default);
}

fn find(name: []const u8) ?u16 {
    for (declared, 0..) |stream, i| if (std.mem.eql(u8, stream.name, name)) return @intCast(i);
    return null;
}

noinline fn undeclared(name: []const u8) noreturn {
    var text: [1024]u8 = undefined;
    var message: std.Io.Writer = .fixed(&text);
    message.print("emit on stream \"{s}\", but the component declares:", .{name}) catch {};
    for (declared, 0..) |stream, i| message.print("{s} {s}", .{ if (i == 0) "" else ",", stream.name }) catch break;
    host.stop(message.buffered());
}
