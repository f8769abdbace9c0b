//! The types that stand for what Zig has no type of its own for.

const std = @import("std");
const decode = @import("decode.zig");
const Owner = @import("lifetime.zig").Owner;
const Reader = @import("msgpack.zig").Reader;

/// Returned from `execute`, it rejects the tuple with a reason that names the field.
pub const ReadError = error{BadField};

/// Binary data. A plain `[]const u8` is a string.
pub const Bytes = struct { data: []const u8 };

/// A msgpack extension.
pub const Ext = struct { type: i8, data: []const u8 };

/// Any msgpack value, as a tree that can be read, built and emitted.
pub const Any = union(enum) {
    nil,
    bool: bool,
    int: i64,
    /// Reading gives this only for integers above the largest i64.
    uint: u64,
    float: f64,
    string: []const u8,
    bytes: Bytes,
    ext: Ext,
    array: []const Any,
    map: []const Entry,

    pub const Entry = struct { key: Any, value: Any };
};

/// A value that has not been decoded. Emitting one copies its bytes. Its members are private.
pub const Value = struct {
    at: [*]const u8,
    owner: Owner,
    /// The field that it is, or is in.
    name: []const u8 = "",

    pub fn as(value: Value, comptime T: type) ReadError!T {
        var decoder = decode.Decoder.init(value);
        return decoder.read(T, value.name);
    }

    /// Reads one field of a map. If `T` is optional, the field may be missing.
    pub fn get(value: Value, comptime T: type, name: []const u8) ReadError!T {
        var decoder = decode.Decoder.init(value);
        for (0..try decoder.expect(.map, value.name)) |_| {
            if (decoder.reader.key()) |key| if (std.mem.eql(u8, key, name)) return decoder.read(T, key);
            decoder.reader.skip();
        }
        return if (@typeInfo(T) == .optional) null else decoder.missing(value.at, name);
    }

    /// Returns the encoded msgpack.
    pub fn raw(value: Value) []const u8 {
        value.owner.assertLive();
        var reader: Reader = .{ .at = value.at };
        reader.skip();
        return reader.since(value.at);
    }
};
