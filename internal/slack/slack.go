// Package slack gives back the room that a burst left in a reused slice.
package slack

import "unsafe"

// worthKeeping is a size, in bytes, that saves more by reuse than it wastes.
const worthKeeping = 16 << 10

// Shed returns s or, if it is large and mostly unused, a copy that fits.
func Shed[T any](s []T) []T {
	var item T
	if len(s) > cap(s)/4 || uintptr(cap(s))*unsafe.Sizeof(item) <= worthKeeping {
		return s
	}
	return append([]T(nil), s...)
}
