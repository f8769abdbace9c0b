//! Reads msgpack as Zig types.

const std = @import("std");
const failure = @import("failure.zig");
const host = @import("host.zig");
const msgpack = @import("msgpack.zig");
const values = @import("value.zig");
const Owner = @import("lifetime.zig").Owner;

const Any = values.Any;
const Kind = std.meta.Tag(msgpack.Head);
const ReadError = values.ReadError;

/// In each function `name` is the field being read, for errors.
pub const Decoder = struct {
    reader: msgpack.Reader,
    owner: Owner,

    pub inline fn init(value: values.Value) Decoder {
        value.owner.assertLive();
        return .{ .reader = .{ .at = value.at }, .owner = value.owner };
    }

    pub fn read(d: *Decoder, comptime T: type, name: []const u8) ReadError!T {
        switch (T) {
            []const u8 => return d.reader.string() orelse d.mistyped(d.reader.head(), describe(.string), name),
            values.Bytes => return .{ .data = try d.expect(.bytes, name) },
            values.Ext => return extension(try d.expect(.ext, name)),
            Any => return d.readAny(),
            values.Value => {
                defer d.reader.skip();
                return .{ .at = d.reader.at, .owner = d.owner, .name = name };
            },
            else => {},
        }
        return switch (@typeInfo(T)) {
            .bool => d.expect(.bool, name),
            .int => d.readInt(T, name),
            .float => d.readFloat(T, name),
            .@"enum" => d.readEnum(T, name),
            .@"struct" => |info| if (info.is_tuple) unreadable(T) else d.readStruct(T, name),
            .optional => |info| if (d.skipNil()) null else try d.read(info.child, name),
            .pointer => |info| if (info.size == .slice and info.child != u8) d.readSlice(info.child, name) else unreadable(T),
            else => unreadable(T),
        };
    }

    pub inline fn expect(d: *Decoder, comptime kind: Kind, name: []const u8) ReadError!@FieldType(msgpack.Head, @tagName(kind)) {
        const head = d.reader.head();
        return if (head == kind) @field(head, @tagName(kind)) else d.mistyped(head, describe(kind), name);
    }

    fn skipNil(d: *Decoder) bool {
        if (d.reader.at[0] != 0xc0) return false;
        d.reader.at += 1;
        return true;
    }

    fn readInt(d: *Decoder, comptime T: type, name: []const u8) ReadError!T {
        const head = d.reader.head();
        const fitted: ?T = switch (head) {
            inline .int, .uint => |number| std.math.cast(T, number),
            .float => |number| wholeFloat(T, number),
            else => null,
        };
        return fitted orelse d.mistyped(head, "a whole number that fits " ++ @typeName(T), name);
    }

    fn readFloat(d: *Decoder, comptime T: type, name: []const u8) ReadError!T {
        return switch (d.reader.head()) {
            inline .int, .uint => |number| @floatFromInt(number),
            .float => |number| @floatCast(number),
            else => |head| d.mistyped(head, "a number", name),
        };
    }

    fn readEnum(d: *Decoder, comptime T: type, name: []const u8) ReadError!T {
        const text = try d.read([]const u8, name);
        comptime var choices: []const u8 = "";
        inline for (@typeInfo(T).@"enum".fields, 0..) |choice, i| choices = choices ++ (if (i == 0) "" else ", ") ++ choice.name;
        return std.meta.stringToEnum(T, text) orelse
            failure.badField(d.owner, "{s} \"{s}\" is not one of {s}: it is \"{s}\"", .{ d.noun(), name, choices, text });
    }

    fn readSlice(d: *Decoder, comptime T: type, name: []const u8) ReadError![]T {
        const elements = d.allocate(T, try d.expect(.array, name));
        for (elements) |*element| element.* = try d.read(T, name);
        return elements;
    }

    fn readStruct(d: *Decoder, comptime T: type, name: []const u8) ReadError!T {
        const fields = @typeInfo(T).@"struct".fields;
        const start = d.reader.at;
        var result: T = undefined;
        var seen: std.StaticBitSet(fields.len) = .initEmpty();
        entries: for (0..try d.expect(.map, name)) |_| {
            if (d.reader.key()) |key| inline for (fields, 0..) |field, i| {
                if (isName(key, field.name) and !seen.isSet(i)) {
                    @field(result, field.name) = try d.read(field.type, field.name);
                    seen.set(i);
                    continue :entries;
                }
            };
            d.reader.skip();
        }
        inline for (fields, 0..) |field, i| if (!seen.isSet(i)) {
            @field(result, field.name) = field.defaultValue() orelse
                if (@typeInfo(field.type) == .optional) null else return d.missing(start, field.name);
        };
        return result;
    }

    fn readAny(d: *Decoder) Any {
        switch (d.reader.head()) {
            .bytes => |data| return .{ .bytes = .{ .data = data } },
            .ext => |body| return .{ .ext = extension(body) },
            .array => |count| {
                const elements = d.allocate(Any, count);
                for (elements) |*element| element.* = d.readAny();
                return .{ .array = elements };
            },
            .map => |count| {
                const entries = d.allocate(Any.Entry, count);
                for (entries) |*entry| entry.* = .{ .key = d.readAny(), .value = d.readAny() };
                return .{ .map = entries };
            },
            inline else => |scalar, kind| return @unionInit(Any, @tagName(kind), scalar),
        }
    }

    fn allocate(d: *Decoder, comptime T: type, count: usize) []T {
        return d.owner.allocator().alloc(T, count) catch host.outOfMemory();
    }

    fn noun(d: Decoder) []const u8 {
        if (d.owner.is_state) return "state field";
        return if (d.owner.id == 0) "config field" else "field";
    }

    noinline fn mistyped(d: Decoder, found: Kind, wanted: []const u8, name: []const u8) ReadError {
        @branchHint(.cold);
        return failure.badField(d.owner, "{s} \"{s}\" has {s} in place of {s}", .{ d.noun(), name, describe(found), wanted });
    }

    pub noinline fn missing(d: Decoder, map: [*]const u8, name: []const u8) ReadError {
        @branchHint(.cold);
        return failure.badField(d.owner, "{s} \"{s}\" is missing (found: {f})", .{ d.noun(), name, Keys{ .map = map } });
    }
};

/// Formats as the first of a map's keys.
const Keys = struct {
    map: [*]const u8,

    pub fn format(keys: Keys, writer: *std.Io.Writer) std.Io.Writer.Error!void {
        var reader: msgpack.Reader = .{ .at = keys.map };
        const count = reader.head().map;
        if (count == 0) try writer.writeAll("nothing");
        for (0..count) |i| {
            if (i > 0) try writer.writeAll(", ");
            if (i == 16) return writer.writeAll("...");
            try writer.writeAll(reader.key() orelse "...");
            reader.skip();
        }
    }
};

/// Compares a word at a time, which std.mem.eql cannot do without a call.
pub inline fn isName(key: []const u8, comptime name: []const u8) bool {
    if (key.len != name.len) return false;
    const Whole = std.meta.Int(.unsigned, 8 * name.len);
    return std.mem.readInt(Whole, key[0..name.len], .little) == comptime std.mem.readInt(Whole, name[0..name.len], .little);
}

fn wholeFloat(comptime T: type, number: f64) ?T {
    if (number != @trunc(number) or number < -0x1p63 or number >= 0x1p64) return null;
    return if (number < 0) std.math.cast(T, @as(i64, @intFromFloat(number))) else std.math.cast(T, @as(u64, @intFromFloat(number)));
}

fn extension(body: []const u8) values.Ext {
    return .{ .type = @bitCast(body[0]), .data = body[1..] };
}

fn describe(kind: Kind) []const u8 {
    return switch (kind) {
        .nil => "nil",
        .bool => "a boolean",
        .int, .uint => "an integer",
        .float => "a float",
        .string => "a string",
        .bytes => "bytes",
        .ext => "an extension",
        .array => "an array",
        .map => "a map",
    };
}

fn unreadable(comptime T: type) noreturn {
    @compileError("shamal cannot read a " ++ @typeName(T) ++
        ": use bool, a number, []const u8, an enum, an optional, a slice, a struct, or shamal's Bytes, Ext, Any or Value");
}
