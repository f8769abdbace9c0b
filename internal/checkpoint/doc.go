// Package checkpoint keeps keyed state durable: each worker's changes as a log of
// sorted segments in a blob store, and a manifest that says which segments count.
// It runs in the supervisor, and knows nothing of tuples, Pebble or etcd.
//
// These formats are stored, and so must stay readable.
//
// A key is a bolt's name, a zero byte, a big-endian u16 key group, and the rest. A
// value is a uvarint time of expiry (milliseconds since 1970, or 0) and the rest,
// or is empty for a key that was deleted.
//
// A segment is "shst", a version byte, blocks, an empty block, an index, and the
// index's offset as a u64. A block is a u32 size, a u32 CRC-32C and records; a
// record is three uvarints (bytes shared with the block's last key, size of the
// rest of the key, size of the value), the rest of the key, and the value. The
// index is a block of the first key and uvarint offset of some blocks, or all. Fixed integers are little-endian.
package checkpoint
