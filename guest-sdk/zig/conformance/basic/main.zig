//! The basic bolt of docs/conformance.md.

const std = @import("std");
const shamal = @import("shamal");

pub const panic = shamal.panic;
comptime {
    shamal.register(Basic);
}

const Basic = struct {
    pub const streams = [_]shamal.Stream{ .{ .name = "default" }, .{ .name = "side", .fields = &.{"value"} } };

    const Op = enum { echo, rebuild, fields, split, fan, side, direct, unanchored, @"error", reject, unavailable, log, metric, context, panic };

    pub fn open() !Basic {
        const config = try shamal.config(struct { refuse: ?[]const u8 });
        return if (config.refuse) |why| shamal.fail(.@"error", "{s}", .{why}) else .{};
    }

    pub fn execute(_: *Basic, in: shamal.Tuple, out: shamal.Output) !void {
        switch (try in.get(Op, "op")) {
            .echo => out.emit(in),
            .rebuild => out.emit(try in.as(struct { value: shamal.Any })),
            .fields => out.emit(try in.as(struct { s: []const u8, i: i64, u: u64, f: f64, b: bool, y: shamal.Bytes })),
            .split => {
                var words = std.mem.tokenizeScalar(u8, try in.get([]const u8, "line"), ' ');
                while (words.next()) |word| out.emit(.{ .word = word });
            },
            .fan => {
                const pad = try shamal.scratch().alloc(u8, try in.get(usize, "size"));
                @memset(pad, 'x');
                for (0..try in.get(usize, "n")) |i| out.emit(.{ .i = i, .pad = pad });
            },
            .side => out.emitWith(.{ .stream = "side" }, .{ .value = 1 }),
            .direct => out.emitWith(.{ .stream = "side", .task = try in.get(u32, "task") }, .{ .value = 1 }),
            .unanchored => out.emitWith(.{ .anchored = false }, .{ .value = 1 }),
            .@"error", .reject, .unavailable => {
                const told = try in.as(struct { op: shamal.Cause, why: []const u8 });
                out.emit(.{ .value = 1 });
                return shamal.fail(told.op, "{s}", .{told.why});
            },
            .log => for ([_]std.log.Level{ .debug, .info, .warn, .err }) |level| {
                shamal.log(level, "{s}", .{try in.get([]const u8, "text")});
            },
            .metric => {
                shamal.count("seen", 2);
                shamal.gauge("level", 7.5);
            },
            .context => try emitContext(in, out),
            .panic => explode(try in.get([]const u8, "why")),
        }
    }

    pub fn tick(_: *Basic, out: shamal.Output) void {
        out.emit(.{ .event = .tick });
    }

    pub fn drain(_: *Basic, out: shamal.Output) void {
        out.emit(.{ .event = .drain });
    }

    pub fn finish(_: *Basic, out: shamal.Output) void {
        out.emit(.{ .event = .finish });
    }

    pub fn close(_: *Basic) void {
        shamal.log(.info, "closed", .{});
    }
};

fn emitContext(in: shamal.Tuple, out: shamal.Output) !void {
    const context = shamal.context();
    out.emit(.{
        .topology = context.topology,
        .component = context.component,
        .task = context.task,
        .tasks = context.tasks,
        .direct_tasks = shamal.directTasks("side"),
        .greeting = (try shamal.config(struct { greeting: shamal.Value })).greeting,
        .from = in.input().component,
        .stream = in.input().stream,
    });
}

noinline fn explode(why: []const u8) void {
    @panic(why);
}
