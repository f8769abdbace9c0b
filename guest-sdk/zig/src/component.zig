//! Turns a user's type into the module's entry point.

const bolt = @import("bolt.zig");
const encode = @import("encode.zig");
const failure = @import("failure.zig");
const host = @import("host.zig");
const lifetime = @import("lifetime.zig");
const metrics = @import("metrics.zig");
const records = @import("records.zig");
const spout = @import("spout.zig");
const streams = @import("streams.zig");
const task = @import("task.zig");
const Tuple = @import("tuple.zig").Tuple;

/// Makes a struct the module's component: `comptime { shamal.register(Split); }`.
/// Its fields are its state, and its `pub` declarations say what it does:
///
///     fields = .{"word"}                the default stream's fields
///     streams = [_]shamal.Stream{...}   any other streams
///     keeps_state = true                a bolt's output has `state`, which the host keeps for each key
///     open() !Self                      without it, the state starts as .{}
///     close(*Self) !void
///
/// A basic bolt has `execute(*Self, In, Output) !void`, where In is a struct or Tuple, and a rich bolt
/// `execute(*Self, Tuple, RichOutput) !void`. Either may have `tick`, `drain` and `finish`, which take
/// `*Self` and the output, and `request(*Self, In) !?Request`, which runs up to 64 tuples ahead of `execute`.
///
/// A spout has `next(*Self, Source) !void`, and may have `verdict(*Self, id: u64, Outcome) !void`,
/// `activate(*Self) !void` and `deactivate(*Self) !void`.
pub fn register(comptime Component: type) void {
    // A test build is native, and has no host.
    if (@import("builtin").is_test) return;
    if (!@hasDecl(@import("root"), "panic"))
        @compileError("add `pub const panic = shamal.panic;` to main.zig, so that a panic reports its message");
    check(Component);
    @export(&Instance(Component).call, .{ .name = "shamal_call_v1" });
}

fn check(comptime Component: type) void {
    const is_spout = @hasDecl(Component, "next");
    if (is_spout == @hasDecl(Component, "execute"))
        @compileError(@typeName(Component) ++ " needs either `pub fn execute`, as a bolt, or `pub fn next`, as a spout");
    const foreign: []const []const u8 = if (is_spout) &.{ "tick", "drain", "finish" } else &.{ "verdict", "activate", "deactivate" };
    for (foreign) |name| if (@hasDecl(Component, name))
        @compileError(@typeName(Component) ++ "." ++ name ++ " would never be called: it is not for this kind of component");
    if (is_spout) return;
    const params = @typeInfo(@TypeOf(Component.execute)).@"fn".params;
    const is_basic = params.len == 3 and params[2].type == bolt.Output;
    const is_rich = params.len == 3 and params[1].type == Tuple and params[2].type == bolt.RichOutput;
    if (!is_basic and !is_rich)
        @compileError("execute takes (self, a struct or shamal.Tuple, shamal.Output), or (self, shamal.Tuple, shamal.RichOutput)");
}

fn Instance(comptime Component: type) type {
    return struct {
        const is_spout = @hasDecl(Component, "next");
        const declared = streams.of(Component);
        const keeps_state = !is_spout and @import("state.zig").isDeclared(Component);
        var state: Component = undefined;

        fn call(which: host.Call, size: usize) callconv(.c) i32 {
            host.call = which;
            const result = serve(which, size) catch |err| failure.stop(err);
            lifetime.sweep();
            failure.forget();
            metrics.writeChanged();
            records.flush();
            return result;
        }

        fn serve(which: host.Call, size: usize) anyerror!i32 {
            switch (which) {
                .describe => describe(),
                .open => try open(host.receive(size)),
                .execute => if (!is_spout) {
                    const params = @typeInfo(@TypeOf(Component.execute)).@"fn".params;
                    bolt.execute(&state, params[1].type.?, params[2].type.?, host.receive(size));
                },
                .tick => if (@hasDecl(Component, "tick")) try @as(anyerror!void, state.tick(.{})),
                .drain => if (@hasDecl(Component, "drain")) try @as(anyerror!void, state.drain(.{})),
                .finish => if (@hasDecl(Component, "finish")) try @as(anyerror!void, state.finish(.{})),
                .next => if (is_spout) return spout.next(&state, host.receive(size)),
                .verdicts => if (@hasDecl(Component, "verdict")) try spout.verdicts(&state, host.receive(size)),
                .activate => if (@hasDecl(Component, "activate")) try @as(anyerror!void, state.activate()),
                .deactivate => if (@hasDecl(Component, "deactivate")) try @as(anyerror!void, state.deactivate()),
                .close => if (@hasDecl(Component, "close")) try @as(anyerror!void, state.close()),
                _ => {},
            }
            return 0;
        }

        fn open(payload: []const u8) anyerror!void {
            streams.declare(declared);
            records.keeps_state = keeps_state;
            try task.open(payload);
            state = if (@hasDecl(Component, "open")) try @as(anyerror!Component, Component.open()) else .{};
        }

        fn describe() void {
            const start = records.begin(.description, 0, 0);
            encode.container(.map, if (keeps_state) 3 else 2);
            if (keeps_state) inline for (.{ "state", true }) |part| encode.write(part);
            inline for (.{ "kind", if (is_spout) "spout" else "bolt", "streams" }) |text| encode.write(text);
            encode.container(.array, declared.len);
            for (declared) |stream| if (stream.fields == null) encode.write(.{ .name = stream.name }) else encode.write(stream);
            records.end(start);
        }
    };
}
