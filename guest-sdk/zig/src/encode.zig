//! Writes Zig values as msgpack.

const std = @import("std");
const buffer = @import("buffer.zig");
const decode = @import("decode.zig");
const tuples = @import("tuple.zig");
const values = @import("value.zig");

/// Writes what is emitted, which must be a map.
pub inline fn tuple(fields: anytype) void {
    const T = @TypeOf(fields);
    if (T == values.Any) return write(fields);
    const advice = "emit takes a struct with named fields, such as .{ .word = word }, and not a " ++ @typeName(T);
    if (@typeInfo(T) != .@"struct") @compileError(advice);
    const info = @typeInfo(T).@"struct";
    if (info.fields.len == 0) return buffer.constant("\x80");
    if (info.is_tuple) @compileError(advice);
    write(fields);
}

pub fn write(value: anytype) void {
    const T = @TypeOf(value);
    switch (T) {
        values.Bytes => return binary(value.data),
        values.Ext => return extension(value),
        values.Any => return any(value),
        values.Value => return buffer.bytes(value.raw()),
        tuples.Tuple => return buffer.bytes(value.value.raw()),
        else => {},
    }
    switch (@typeInfo(T)) {
        .null, .void => buffer.constant("\xc0"),
        .bool => buffer.int(u8, if (value) 0xc3 else 0xc2),
        .comptime_int => if (value < 0) signed(value) else unsigned(value),
        .int => |info| if (info.signedness == .signed) signed(value) else unsigned(value),
        .comptime_float, .float => tagged(0xcb, u64, @bitCast(@as(f64, value))),
        .enum_literal, .@"enum" => string(@tagName(value)),
        .optional => if (value) |present| write(present) else buffer.constant("\xc0"),
        .array => |info| sequence(info.child, &value),
        .pointer => |info| switch (info.size) {
            .slice => sequence(info.child, value),
            .one => pointee(value),
            else => unwritable(T),
        },
        .@"struct" => structure(value),
        else => unwritable(T),
    }
}

inline fn pointee(pointer: anytype) void {
    switch (@typeInfo(@TypeOf(pointer.*))) {
        .array => |info| sequence(info.child, pointer),
        else => write(pointer.*),
    }
}

inline fn structure(value: anytype) void {
    const T = @TypeOf(value);
    const info = @typeInfo(T).@"struct";
    if (comptime @hasField(T, "fields") and T == tuples.Overlay(@FieldType(T, "fields"))) return overlay(value.fields, value.rest);
    if (info.is_tuple) {
        container(.array, info.fields.len);
        inline for (value) |element| write(element);
    } else {
        container(.map, info.fields.len);
        entries(value);
    }
}

inline fn entries(value: anytype) void {
    inline for (@typeInfo(@TypeOf(value)).@"struct".fields) |field| {
        if (field.name.len < 32) buffer.constant([_]u8{0xa0 | field.name.len} ++ field.name) else string(field.name);
        write(@field(value, field.name));
    }
}

fn overlay(fields: anytype, rest: values.Value) void {
    const named = @typeInfo(@TypeOf(fields)).@"struct".fields;
    var decoder: decode.Decoder = .init(rest);
    var count: u32 = named.len;
    tagged(0xdf, u32, 0);
    const count_at = buffer.size - @sizeOf(u32);
    entries(fields);
    others: for (0..decoder.reader.head().map) |_| {
        const start = decoder.reader.at;
        const key = decoder.reader.key() orelse "";
        decoder.reader.skip();
        inline for (named) |field| if (decode.isName(key, field.name)) continue :others;
        buffer.bytes(decoder.reader.since(start));
        count += 1;
    }
    buffer.setInt(u32, count_at, @byteSwap(count));
}

inline fn sequence(comptime T: type, elements: []const T) void {
    if (T == u8) string(elements) else array(T, elements);
}

fn array(comptime T: type, elements: []const T) void {
    container(.array, elements.len);
    for (elements) |element| write(element);
}

fn any(value: values.Any) void {
    switch (value) {
        .map => |pairs| {
            container(.map, pairs.len);
            for (pairs) |pair| {
                any(pair.key);
                any(pair.value);
            }
        },
        inline else => |payload| write(payload),
    }
}

pub inline fn container(comptime kind: enum { array, map }, count: usize) void {
    const short: u8, const long: u8 = if (kind == .array) .{ 0x90, 0xdc } else .{ 0x80, 0xde };
    if (count < 16) return buffer.int(u8, short | @as(u8, @truncate(count)));
    if (std.math.cast(u16, count)) |narrow| tagged(long, u16, narrow) else tagged(long + 1, u32, count);
}

fn string(text: []const u8) void {
    if (text.len < 32) {
        const to = buffer.extend(1 + text.len);
        to[0] = 0xa0 | @as(u8, @truncate(text.len));
        return buffer.copy(to + 1, text);
    }
    shortest(0xd9, text.len);
    @memcpy(buffer.extend(text.len), text);
}

fn binary(data: []const u8) void {
    shortest(0xc4, data.len);
    buffer.bytes(data);
}

fn extension(ext: values.Ext) void {
    const size = ext.data.len;
    if (size <= 16 and @popCount(size) == 1) buffer.int(u8, @as(u8, 0xd4) + @ctz(size)) else shortest(0xc7, size);
    buffer.int(i8, ext.type);
    buffer.bytes(ext.data);
}

fn unsigned(number: u64) void {
    if (number < 128) buffer.int(u8, @truncate(number)) else shortest(0xcc, number);
}

fn signed(number: i64) void {
    if (number >= 0) return unsigned(@bitCast(number));
    if (number >= -32) return buffer.int(i8, @truncate(number));
    inline for (.{ i8, i16, i32, i64 }, 0xd0..) |T, tag| {
        if (std.math.cast(T, number)) |narrow| return tagged(tag, T, narrow);
    }
}

/// Writes the shortest of the forms whose tags start at `tag8`, the one for a single byte.
fn shortest(tag8: u8, number: u64) void {
    inline for (.{ u8, u16, u32, u64 }, 0..) |T, step| {
        if (std.math.cast(T, number)) |narrow| return tagged(tag8 + @as(u8, step), T, narrow);
    }
}

inline fn tagged(tag: u8, comptime T: type, number: T) void {
    const to = buffer.extend(1 + @sizeOf(T));
    to[0] = tag;
    buffer.store(T, to + 1, @byteSwap(number));
}

fn unwritable(comptime T: type) noreturn {
    @compileError("shamal cannot emit a " ++ @typeName(T) ++ ": convert it, or use shamal.Any");
}
