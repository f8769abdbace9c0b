//! Adds one to n, and "zig" to the languages that the tuple has been through.

const std = @import("std");
const shamal = @import("shamal");

pub const panic = shamal.panic;
comptime {
    shamal.register(Hop);
}

const Hop = struct {
    pub const fields = .{ "n", "text", "via" };

    const Visit = struct { n: i64, text: []const u8, via: []const []const u8 };

    pub fn execute(_: *Hop, in: Visit, out: shamal.Output) !void {
        if (in.n == std.math.maxInt(i64)) return shamal.fail(.reject, "n is too large to add one to", .{});
        const via = try std.mem.concat(shamal.scratch(), []const u8, &.{ in.via, &.{"zig"} });
        out.emit(Visit{ .n = in.n + 1, .text = in.text, .via = via });
    }
};
