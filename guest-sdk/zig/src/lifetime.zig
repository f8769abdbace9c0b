//! Who owns the bytes that values point into, and for how long.

const std = @import("std");
const host = @import("host.zig");

/// The tuple in execute, or 0.
pub var current: u64 = 0;

var scratch_arena: std.heap.ArenaAllocator = .init(host.allocator);
var scratch_is_used = false;
var lasting_arena: std.heap.ArenaAllocator = .init(host.allocator);
var state_arena: std.heap.ArenaAllocator = .init(host.allocator);
var state_is_used = false;

/// An allocator whose memory is freed when your function returns. What `open` takes is kept for ever.
pub fn scratch() std.mem.Allocator {
    if (host.call == .open) return lasting_arena.allocator();
    scratch_is_used = true;
    return scratch_arena.allocator();
}

/// Has what is read of the current key's state. It is apart from `scratch` so that a walk can empty it at each key.
pub fn stateAllocator() std.mem.Allocator {
    state_is_used = true;
    return state_arena.allocator();
}

pub inline fn forgetState() void {
    if (state_is_used) _ = state_arena.reset(.{ .retain_with_limit = 1 << 20 });
    state_is_used = false;
}

/// A rich bolt's copy of a tuple. Slots are reused but never freed, so a stale tuple can be told by its id.
const Slot = struct {
    id: u64,
    copy: []u8,
    /// Has the slices that were read from the tuple.
    arena: std.heap.ArenaAllocator,
    settled: bool,
    next: ?*Slot,
};

var spare_slots: ?*Slot = null;
var settled_slots: ?*Slot = null;

pub const Owner = struct {
    /// A tuple's id, or 0 for the config.
    id: u64 = 0,
    slot: ?*Slot = null,
    /// Says that the value is of a cell or a key. Its id is then that of the tuple in execute, or 0.
    is_state: bool = false,

    pub inline fn assertLive(owner: Owner) void {
        if (owner.id != current and owner.id != 0 and owner.liveSlot() == null)
            @panic("a tuple was read after it was settled: copy what you need to keep");
    }

    pub fn allocator(owner: Owner) std.mem.Allocator {
        if (owner.is_state) return stateAllocator();
        return if (owner.slot) |slot| slot.arena.allocator() else scratch();
    }

    /// Says whether a rich bolt has yet to settle the tuple.
    pub fn isKept(owner: Owner) bool {
        return !(owner.liveSlot() orelse return false).settled;
    }

    /// The copy stays until the user's function returns, so that a view of it outlives the ack.
    pub fn release(owner: Owner) void {
        if (!owner.isKept()) return; // The host reports a second settlement.
        const slot = owner.slot.?;
        slot.settled = true;
        slot.next = settled_slots;
        settled_slots = slot;
    }

    fn liveSlot(owner: Owner) ?*Slot {
        const slot = owner.slot orelse return null;
        return if (slot.id == owner.id) slot else null;
    }
};

pub fn keep(id: u64, tuple: []const u8) *Slot {
    const slot = spare_slots orelse host.allocator.create(Slot) catch host.outOfMemory();
    if (spare_slots != null) spare_slots = slot.next;
    const copy = host.allocator.dupe(u8, tuple) catch host.outOfMemory();
    slot.* = .{ .id = id, .copy = copy, .arena = .init(host.allocator), .settled = false, .next = null };
    return slot;
}

/// Frees what had to last until the user's function returned.
pub inline fn sweep() void {
    if (scratch_is_used) resetScratch();
    if (settled_slots != null) freeSettled();
}

fn resetScratch() void {
    _ = scratch_arena.reset(.{ .retain_with_limit = 1 << 20 });
    scratch_is_used = false;
}

fn freeSettled() void {
    while (settled_slots) |slot| {
        settled_slots = slot.next;
        host.allocator.free(slot.copy);
        slot.arena.deinit();
        slot.id = 0;
        slot.next = spare_slots;
        spare_slots = slot;
    }
}
