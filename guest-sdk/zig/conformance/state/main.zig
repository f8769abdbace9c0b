//! The bolt of docs/conformance.md that keeps state.

const shamal = @import("shamal");

pub const panic = shamal.panic;
comptime {
    shamal.register(Cells);
}

const Cells = struct {
    pub const streams = [_]shamal.Stream{ .{ .name = "default" }, .{ .name = "side", .fields = &.{"value"} } };
    pub const keeps_state = true;
    pub const finish = tick;

    const Op = enum { get, put, expiring, delete, count, fail };

    pub fn open() !Cells {
        const config = try shamal.config(struct { refuse: ?[]const u8 });
        return if (config.refuse) |why| shamal.fail(.@"error", "{s}", .{why}) else .{};
    }

    pub fn execute(_: *Cells, in: shamal.Tuple, out: shamal.Output) !void {
        const cell = try in.get([]const u8, "cell");
        switch (try in.get(Op, "op")) {
            .get => try report(in, cell, out),
            .put => out.state.put(cell, try in.get(shamal.Value, "value")),
            .expiring => out.state.putFor(cell, try in.get(shamal.Value, "value"), try in.get(u64, "ttl_ms")),
            .delete => out.state.delete(cell),
            .count => {
                const count = try out.state.get(i64, cell) orelse 0;
                out.state.put(cell, count + 1);
                try report(in, cell, out);
            },
            .fail => {
                out.state.put(cell, try in.get(shamal.Value, "value"));
                return shamal.fail(.@"error", "{s}", .{try in.get([]const u8, "why")});
            },
        }
    }

    pub fn tick(_: *Cells, out: shamal.Output) !void {
        var keys = out.state.keys();
        if (keys.next()) |key| out.emit(.{ .first = try key.get(shamal.Value, "key") });
        keys = out.state.keys();
        while (keys.next()) |key| {
            try report(key, "n", out);
            out.state.delete("n");
        }
    }

    pub fn close(_: *Cells) void {
        shamal.log(.info, "closed", .{});
    }
};

fn report(keyed: shamal.Tuple, cell: []const u8, out: shamal.Output) !void {
    const key = try keyed.get(shamal.Value, "key");
    if (try out.state.get(shamal.Value, cell)) |value| out.emit(.{ .key = key, .value = value }) else out.emit(.{ .key = key });
}
