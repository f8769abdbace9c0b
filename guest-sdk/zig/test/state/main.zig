//! A rich bolt with state.

const shamal = @import("shamal");

pub const panic = shamal.panic;
comptime {
    shamal.register(Cells);
}

const Cells = struct {
    pub const keeps_state = true;

    const Visit = struct { page: []const u8, times: []const u32 };

    pub fn execute(_: *Cells, in: shamal.Tuple, out: shamal.RichOutput) !void {
        switch (try in.get(enum { save, refuse, read }, "op")) {
            .save => {
                out.state.put("visit", try in.get(shamal.Value, "visit"));
                out.state.put("note", "a later read");
            },
            .refuse => {
                out.state.delete("visit");
                return out.fail(in, error.Refused);
            },
            .read => out.emit(&.{in}, .{ .visit = try out.state.get(Visit, "visit"), .note = try out.state.get([]const u8, "note") }),
        }
        out.ack(in);
    }

    pub fn finish(_: *Cells, out: shamal.RichOutput) !void {
        var keys = out.state.keys();
        while (keys.next()) |key| out.emit(&.{}, key.with(.{ .note = try out.state.get([]const u8, "note") }));
    }
};
