const std = @import("std");
const shamal = @import("shamal");

pub const panic = shamal.panic;
comptime {
    shamal.register(Ops);
}

const Order = struct {
    id: u8,
    size: enum { small, large } = .small,
    note: ?[]const u8,
    parts: []const Order = &.{},
};

const Ops = struct {
    kept: shamal.Tuple = undefined,

    pub const fields = .{"n"};
    pub const streams = [_]shamal.Stream{.{ .name = "errors" }};

    /// It returns no request, so it is not the hook.
    pub fn request(_: *Ops, _: shamal.Tuple) void {
        @panic("a function of the bolt's own was taken for the hook");
    }

    pub fn execute(self: *Ops, in: shamal.Tuple, out: shamal.Output) !void {
        switch (try in.get(enum { order, with, literals, caught, add, keep, stale, stream, config }, "op")) {
            .order => out.emit(try in.as(Order)),
            .with => out.emit(in.with(.{ .op = 42 })),
            .literals => out.emit(.{ .list = .{ -1, 2.5, "x", null }, .array = [_]i16{ -300, 300 }, .a_name_of_more_than_31_characters = true }),
            .caught => {
                out.emit(.{ .n = in.get(u8, "n") catch 0 });
                if (try in.get(?bool, "fail") orelse false) return error.OutOfLuck;
            },
            .add => out.emit(.{ .n = try in.get(u8, "n") + 1 }),
            .keep => self.kept = in,
            .stale => out.emit(self.kept),
            .stream => out.emitWith(.{ .stream = "erors" }, .{}),
            .config => out.emit(try shamal.config(struct { size: u32 })),
        }
    }
};
