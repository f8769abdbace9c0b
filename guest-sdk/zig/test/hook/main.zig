//! A rich bolt with a hook. Its requests are malformed, so they need no server.

const shamal = @import("shamal");

pub const panic = shamal.panic;
comptime {
    shamal.register(Hook);
}

const Hook = struct {
    const Op = enum { send, none, ask, cancel };

    pub fn request(_: *Hook, in: struct { op: Op, url: []const u8 = "" }) ?shamal.Request {
        return if (in.op == .send) .{ .url = in.url } else null;
    }

    pub fn execute(_: *Hook, in: shamal.Tuple, out: shamal.RichOutput) !void {
        switch (try in.get(Op, "op")) {
            .ask => _ = try (try out.response()).text(),
            .cancel => {
                var pending = shamal.send(.{ .url = "" });
                pending.cancel();
                pending.cancel();
                _ = try pending.wait();
            },
            else => {},
        }
        out.emit(&.{in}, in);
        out.ack(in);
    }
};
