//go:build !(wasm || amd64 || arm64)

package abi

// Uint32 reads a little-endian integer.
func Uint32(b []byte) uint32 {
	_ = b[3]
	return uint32(b[0]) | uint32(b[1])<<8 | uint32(b[2])<<16 | uint32(b[3])<<24
}

// Uint64 reads a little-endian integer.
func Uint64(b []byte) uint64 {
	return uint64(Uint32(b)) | uint64(Uint32(b[4:]))<<32
}

// PutUint32 writes a little-endian integer.
func PutUint32(b []byte, v uint32) {
	_ = b[3]
	b[0], b[1], b[2], b[3] = byte(v), byte(v>>8), byte(v>>16), byte(v>>24)
}

// PutUint64 writes a little-endian integer.
func PutUint64(b []byte, v uint64) {
	PutUint32(b[4:], uint32(v>>32))
	PutUint32(b, uint32(v))
}
