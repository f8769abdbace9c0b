//! A bolt's input.

const task = @import("task.zig");
const values = @import("value.zig");

/// A tuple, and all that is read from it, is valid until the return of the function in
/// which it is settled: for a basic bolt, `execute`. Copy it freely. Its members are private.
pub const Tuple = struct {
    value: values.Value,
    input_index: u32,

    /// Reads the whole tuple, usually as a struct.
    pub fn as(tuple: Tuple, comptime T: type) values.ReadError!T {
        return tuple.value.as(T);
    }

    /// Reads one field. If `T` is optional, the field may be missing.
    pub fn get(tuple: Tuple, comptime T: type, name: []const u8) values.ReadError!T {
        return tuple.value.get(T, name);
    }

    /// Returns the component and stream that the tuple came from.
    pub fn input(tuple: Tuple) task.Input {
        return task.context().inputs[tuple.input_index];
    }

    /// Returns something to emit: the struct's fields, then those of the tuple that it does not name.
    pub fn with(tuple: Tuple, fields: anytype) Overlay(@TypeOf(fields)) {
        return .{ .fields = fields, .rest = tuple.value };
    }
};

pub fn Overlay(comptime Fields: type) type {
    return struct {
        fields: Fields,
        rest: values.Value,
    };
}
