//! Gathers a call's metric updates, so that counting costs no record per tuple.

const std = @import("std");
const buffer = @import("buffer.zig");
const records = @import("records.zig");

const Kind = enum(u8) { counter, gauge };

const Metric = struct {
    name: []const u8,
    kind: Kind,
    value: ?f64 = null,
    next: ?*Metric = null,
};

/// Those that have a value to send.
var changed: ?*Metric = null;

/// Adds to a counter. A name matches [a-z][a-z0-9_]{0,63}, and a component keeps 64 of them.
pub fn count(comptime name: []const u8, delta: f64) void {
    update(named(name, .counter), delta);
}

/// Sets a gauge. Names are as for `count`.
pub fn gauge(comptime name: []const u8, value: f64) void {
    update(named(name, .gauge), value);
}

fn named(comptime name: []const u8, comptime kind: Kind) *Metric {
    if (comptime !isName(name)) @compileError("metric name \"" ++ name ++ "\" does not match [a-z][a-z0-9_]{0,63}");
    return &struct {
        var metric: Metric = .{ .name = name, .kind = kind };
    }.metric;
}

fn isName(name: []const u8) bool {
    for (name) |c| if (!std.ascii.isLower(c) and !std.ascii.isDigit(c) and c != '_') return false;
    return name.len >= 1 and name.len <= 64 and std.ascii.isLower(name[0]);
}

fn update(metric: *Metric, value: f64) void {
    // A bad update goes alone, for the host to warn of, and does not spoil the good ones.
    if (!std.math.isFinite(value) or (metric.kind == .counter and value < 0)) return write(metric, value);
    if (metric.value == null) {
        metric.next = changed;
        changed = metric;
    }
    metric.value = if (metric.kind == .counter) (metric.value orelse 0) + value else value;
}

pub fn writeChanged() void {
    while (changed) |metric| : (changed = metric.next) {
        write(metric, metric.value.?);
        metric.value = null;
    }
}

fn write(metric: *const Metric, value: f64) void {
    const start = records.begin(.metric, @intFromEnum(metric.kind), 0);
    buffer.int(u64, @bitCast(value));
    buffer.bytes(metric.name);
    records.end(start);
}
