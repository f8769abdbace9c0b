//! Walks msgpack that the host has validated, so nothing here checks a bound.

const std = @import("std");

pub const Head = union(enum) {
    nil,
    bool: bool,
    int: i64,
    /// Only integers above the largest i64.
    uint: u64,
    float: f64,
    string: []const u8,
    bytes: []const u8,
    /// The type's byte, then the data.
    ext: []const u8,
    array: u32,
    map: u32,
};

pub const Reader = struct {
    at: [*]const u8,

    /// Reads a scalar, or the start of an array or map.
    pub inline fn head(r: *Reader) Head {
        const tag = r.number(u8);
        return switch (tag) {
            0x00...0x7f => .{ .int = tag },
            0x80...0x8f => .{ .map = tag & 15 },
            0x90...0x9f => .{ .array = tag & 15 },
            0xa0...0xbf => .{ .string = r.take(tag & 31) },
            else => r.longHead(tag),
        };
    }

    /// Reads a string, or nothing if something else comes next.
    pub inline fn string(r: *Reader) ?[]const u8 {
        const tag = r.at[0];
        if (tag & 0xe0 != 0xa0 and tag -% 0xd9 > 2) return null;
        r.at += 1;
        return r.take(if (tag < 0xd9) tag & 31 else if (tag == 0xd9) r.number(u8) else if (tag == 0xda) r.number(u16) else r.number(u32));
    }

    fn longHead(r: *Reader, tag: u8) Head {
        return switch (tag) {
            0xc2, 0xc3 => .{ .bool = tag == 0xc3 },
            inline 0xc4...0xc6 => |t| .{ .bytes = r.take(r.number(Unsigned(t - 0xc4))) },
            inline 0xc7...0xc9 => |t| .{ .ext = r.take(@as(usize, r.number(Unsigned(t - 0xc7))) + 1) },
            0xca => .{ .float = @as(f32, @bitCast(r.number(u32))) },
            0xcb => .{ .float = @bitCast(r.number(u64)) },
            inline 0xcc...0xce => |t| .{ .int = r.number(Unsigned(t - 0xcc)) },
            0xcf => wholeHead(r.number(u64)),
            inline 0xd0...0xd3 => |t| .{ .int = r.number(std.meta.Int(.signed, 8 << (t - 0xd0))) },
            inline 0xd4...0xd8 => |t| .{ .ext = r.take((1 << (t - 0xd4)) + 1) },
            inline 0xd9...0xdb => |t| .{ .string = r.take(r.number(Unsigned(t - 0xd9))) },
            inline 0xdc, 0xdd => |t| .{ .array = r.number(Unsigned(t - 0xdb)) },
            inline 0xde, 0xdf => |t| .{ .map = r.number(Unsigned(t - 0xdd)) },
            0xe0...0xff => .{ .int = @as(i8, @bitCast(tag)) },
            else => .nil,
        };
    }

    pub fn skip(r: *Reader) void {
        var left: usize = 1;
        while (left > 0) : (left -= 1) switch (r.head()) {
            .array => |count| left += count,
            .map => |count| left += 2 * count,
            else => {},
        };
    }

    /// Reads a map's key, and returns it if it is a string.
    pub inline fn key(r: *Reader) ?[]const u8 {
        if (r.string()) |name| return name;
        r.skip();
        return null;
    }

    /// Returns what has been read from `start` on.
    pub fn since(r: Reader, start: [*]const u8) []const u8 {
        return start[0 .. r.at - start];
    }

    inline fn number(r: *Reader, comptime T: type) T {
        defer r.at += @sizeOf(T);
        return std.mem.readInt(T, r.at[0..@sizeOf(T)], .big);
    }

    inline fn take(r: *Reader, size: usize) []const u8 {
        defer r.at += size;
        return r.at[0..size];
    }
};

fn Unsigned(comptime step: comptime_int) type {
    return std.meta.Int(.unsigned, 8 << step);
}

fn wholeHead(number: u64) Head {
    return if (std.math.cast(i64, number)) |signed| .{ .int = signed } else .{ .uint = number };
}
