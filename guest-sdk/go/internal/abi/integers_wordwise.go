//go:build wasm || amd64 || arm64

package abi

import "unsafe"

// Go does not merge the loads and stores of single bytes for WebAssembly. These
// machines are little-endian, and need no alignment.

// Uint32 reads a little-endian integer.
func Uint32(b []byte) uint32 {
	_ = b[3]
	return *(*uint32)(unsafe.Pointer(&b[0]))
}

// Uint64 reads a little-endian integer.
func Uint64(b []byte) uint64 {
	_ = b[7]
	return *(*uint64)(unsafe.Pointer(&b[0]))
}

// PutUint32 writes a little-endian integer.
func PutUint32(b []byte, v uint32) {
	_ = b[3]
	*(*uint32)(unsafe.Pointer(&b[0])) = v
}

// PutUint64 writes a little-endian integer.
func PutUint64(b []byte, v uint64) {
	_ = b[7]
	*(*uint64)(unsafe.Pointer(&b[0])) = v
}
