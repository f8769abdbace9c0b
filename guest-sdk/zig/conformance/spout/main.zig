//! The spout of docs/conformance.md.

const std = @import("std");
const shamal = @import("shamal");

pub const panic = shamal.panic;
comptime {
    shamal.register(Numbers);
}

const Numbers = struct {
    config: Config,
    n: u64,

    pub const streams = [_]shamal.Stream{ .{ .name = "default" }, .{ .name = "side", .fields = &.{"value"} } };

    const Config = struct { refuse: ?[]const u8, count: u64 = 0, bad: ?u64, pause: ?u64 };

    pub fn open() !Numbers {
        const config = try shamal.config(Config);
        if (config.refuse) |why| return shamal.fail(.@"error", "{s}", .{why});
        const n = if (shamal.context().cursor) |cursor| try std.fmt.parseInt(u64, cursor.data, 10) else 0;
        return .{ .config = config, .n = n };
    }

    pub fn next(self: *Numbers, out: shamal.Source) !void {
        while (self.n < self.config.count and out.room() > 0) {
            try self.send(out);
            self.n += 1;
            if (self.n - 1 == self.config.pause) break out.wait(250);
        }
        out.progress(self.n, self.config.count);
        if (self.n >= self.config.count) out.end();
    }

    fn send(self: Numbers, out: shamal.Source) !void {
        var digits: [20]u8 = undefined;
        var options: shamal.Source.Options = .{ .cursor = try std.fmt.bufPrint(&digits, "{d}", .{self.n + 1}) };
        if (self.n == self.config.bad)
            return out.badInput(.{ .origin = "origin", .reason = "reason", .raw = "raw", .cursor = options.cursor });
        switch (self.n % 4) {
            1 => options.tracking = .{ .id = (1 << 63) + self.n },
            2 => options.tracking = .untracked,
            3 => {
                options.stream = "side";
                options.task = 1;
            },
            else => {},
        }
        out.emitWith(options, .{ .value = self.n });
    }

    pub fn verdict(_: *Numbers, id: u64, outcome: shamal.Outcome) void {
        shamal.log(.info, "{s} {d}", .{ if (outcome == .acked) "acked" else "dead", id });
    }

    pub fn activate(_: *Numbers) void {
        shamal.log(.info, "activated", .{});
    }

    pub fn deactivate(_: *Numbers) void {
        shamal.log(.info, "deactivated", .{});
    }

    pub fn close(_: *Numbers) void {
        shamal.log(.info, "closed", .{});
    }
};
