//! The bolt of docs/conformance.md that sends requests.

const std = @import("std");
const shamal = @import("shamal");

pub const panic = shamal.panic;
comptime {
    shamal.register(Http);
}

const Http = struct {
    pub const streams = [_]shamal.Stream{ .{ .name = "default" }, .{ .name = "side", .fields = &.{"value"} } };

    const Op = enum { ahead, ignore, refuse, none, fetch, pair };

    pub fn open() !Http {
        const config = try shamal.config(struct { refuse: ?[]const u8 });
        return if (config.refuse) |why| shamal.fail(.@"error", "{s}", .{why}) else .{};
    }

    pub fn request(_: *Http, in: shamal.Tuple) !?shamal.Request {
        return switch (try in.get(Op, "op")) {
            .ahead, .ignore => try requestOf(in),
            .refuse => shamal.fail(.reject, "refused", .{}),
            else => null,
        };
    }

    pub fn execute(_: *Http, in: shamal.Tuple, out: shamal.Output) !void {
        switch (try in.get(Op, "op")) {
            .ahead => try report(try out.response(), out),
            .fetch => try report(try shamal.fetch(try requestOf(in)), out),
            .pair => {
                const made = try requestOf(in);
                var first = shamal.send(made);
                var second = shamal.send(made);
                defer second.cancel();
                const response = try first.waitAlloc(std.heap.wasm_allocator);
                defer response.deinit(std.heap.wasm_allocator);
                try report(response, out);
            },
            .ignore, .none => {},
            .refuse => @panic("a refused tuple must not be executed"),
        }
    }

    pub fn close(_: *Http) void {
        shamal.log(.info, "closed", .{});
    }
};

fn requestOf(in: shamal.Tuple) !shamal.Request {
    const told = try in.as(struct { method: []const u8, url: []const u8, text: []const u8, note: []const u8, body: shamal.Bytes, timeout_ms: u32 });
    return .{
        .method = told.method,
        .url = try std.mem.concat(shamal.scratch(), u8, &.{ told.url, shamal.escape(told.text) }),
        .headers = .of(&.{.{ "X-Note", told.note }}),
        .body = told.body.data,
        .timeout_ms = told.timeout_ms,
    };
}

fn report(response: shamal.Response, out: shamal.Output) !void {
    try response.ok();
    out.emit(.{ .status = response.status, .reply = response.header("X-Reply") orelse "", .body = shamal.Bytes{ .data = response.body } });
}
