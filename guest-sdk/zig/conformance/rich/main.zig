//! The rich bolt of docs/conformance.md.

const std = @import("std");
const shamal = @import("shamal");

pub const panic = shamal.panic;
comptime {
    shamal.register(Rich);
}

const Rich = struct {
    kept: std.ArrayList(shamal.Tuple) = .empty,

    pub const streams = [_]shamal.Stream{ .{ .name = "default" }, .{ .name = "side", .fields = &.{"value"} } };

    const Op = enum { hold, join, extend, @"error", reject, unavailable, unanchored, direct };

    pub fn open() !Rich {
        if ((try shamal.config(struct { refuse: ?[]const u8 })).refuse) |why| return shamal.fail(.@"error", "{s}", .{why});
        return .{};
    }

    pub fn execute(self: *Rich, in: shamal.Tuple, out: shamal.RichOutput) !void {
        switch (try in.get(Op, "op")) {
            .hold => try self.keep(in),
            .join => {
                try self.keep(in);
                try self.drain(out);
            },
            .extend => {
                self.tick(out);
                out.ack(in);
            },
            .@"error", .reject, .unavailable => {
                const cause = try in.get(shamal.Cause, "op");
                try self.keep(in);
                for (self.kept.items) |tuple| out.fail(tuple, shamal.fail(cause, "{s}", .{try tuple.get([]const u8, "name")}));
                self.kept.clearRetainingCapacity();
            },
            .unanchored => {
                out.emit(&.{}, .{ .value = 1 });
                out.ack(in);
            },
            .direct => {
                out.emitWith(.{ .anchors = &.{in}, .stream = "side", .task = 1 }, .{ .value = 1 });
                out.ack(in);
            },
        }
    }

    fn keep(self: *Rich, tuple: shamal.Tuple) !void {
        try self.kept.append(std.heap.wasm_allocator, tuple);
    }

    pub fn tick(self: *Rich, out: shamal.RichOutput) void {
        for (self.kept.items) |tuple| out.extend(tuple);
    }

    pub fn drain(self: *Rich, out: shamal.RichOutput) !void {
        if (self.kept.items.len == 0) return;
        const names = try shamal.scratch().alloc([]const u8, self.kept.items.len);
        for (names, self.kept.items) |*name, tuple| name.* = try tuple.get([]const u8, "name");
        out.emit(self.kept.items, .{ .names = names });
        for (self.kept.items) |tuple| out.ack(tuple);
        self.kept.clearRetainingCapacity();
    }

    pub fn finish(_: *Rich, out: shamal.RichOutput) void {
        out.emit(&.{}, .{ .event = "finish" });
    }

    pub fn close(_: *Rich) void {
        shamal.log(.info, "closed", .{});
    }
};
