const shamal = @import("shamal");

pub const panic = shamal.panic;
comptime {
    shamal.register(Pairs);
}

const Pairs = struct {
    first: ?shamal.Tuple = null,
    tags: []const []const u8 = &.{},

    pub fn execute(self: *Pairs, in: shamal.Tuple, out: shamal.RichOutput) !void {
        const tags = try in.get(?[]const []const u8, "tags") orelse &.{};
        const first = self.first orelse {
            self.* = .{ .first = in, .tags = tags };
            return;
        };
        out.emit(&.{ first, in }, .{ .sum = try first.get(i64, "n") + try in.get(i64, "n") });
        out.ack(first);
        out.ack(in);
        out.emit(&.{}, .{ .tags = self.tags });
        if (try in.get(?bool, "again") == null) self.first = null;
    }
};
