package checkpoint

import "encoding/binary"

// AppendPrefix appends what all of a bolt's keys start with.
func AppendPrefix(dst []byte, bolt string) []byte { return append(append(dst, bolt...), 0) }

// AppendValue appends a value as it is stored.
func AppendValue(dst, value []byte, expires int64) []byte {
	return append(binary.AppendUvarint(dst, uint64(expires)), value...)
}

// ParseValue returns an empty value for a key that was deleted.
func ParseValue(stored []byte) (value []byte, expires int64) {
	at, size := binary.Uvarint(stored)
	if size <= 0 {
		return nil, 0
	}
	return stored[size:], int64(at)
}

// Expired reports whether a time of expiry has come.
func Expired(expires, now int64) bool { return expires != 0 && expires <= now }

func isLive(stored []byte, now int64) bool {
	value, expires := ParseValue(stored)
	return len(value) > 0 && !Expired(expires, now)
}
