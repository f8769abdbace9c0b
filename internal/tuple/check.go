package tuple

import (
	"errors"
	"fmt"
)

const (
	// MaxSize is the default limit on a tuple's bytes. Callers enforce it.
	MaxSize = 8 << 20
	// MaxDepth is how deep arrays and maps may nest. The tuple itself is level 1.
	MaxDepth = 128
)

var (
	// ErrMalformed is wrapped by errors for bytes that are not a tuple.
	ErrMalformed = errors.New("malformed tuple")
	// ErrTooDeep is wrapped by errors for nesting past MaxDepth.
	ErrTooDeep = errors.New("nested too deep")
)

// Check reports whether t is exactly one msgpack map with string keys, nested
// no deeper than MaxDepth. Inner maps may have any keys. Neither the size of t
// nor the UTF-8 of its strings is checked.
func Check(t []byte) error {
	var top head
	if len(t) > 0 && t[0]-codeFixMap <= maxFixCount {
		top = head{kindMap, uint64(t[0] - codeFixMap), 1}
	} else if top = readHead(t, 0); top.kind != kindMap {
		return errWrongKind(t, 0, "a map of field names to values")
	}
	at := top.end
	for range top.n {
		value := fixstrEnd(t, at)
		if value == 0 {
			name := readHead(t, at)
			if name.kind != kindString {
				return errWrongKind(t, at, "a string, to name a field")
			}
			value = name.end
		}
		if at = scalarEnd(t, value); at == 0 {
			var err error
			if at, err = checkValue(t, value, 1); err != nil {
				return err
			}
		}
	}
	if at != len(t) {
		return errTrailing(t, at)
	}
	return nil
}

// checkValue returns the offset after the value at b[at:], which lies inside
// depth arrays and maps.
func checkValue(b []byte, at, depth int) (int, error) {
	h := readHead(b, at)
	switch {
	case h.kind == kindBad:
		return 0, errBadHead(b, at)
	case h.kind < kindArray:
		return h.end, nil
	case depth >= MaxDepth:
		return 0, errDepth(at)
	}
	at = h.end
	for range h.children() {
		var err error
		if at, err = checkValue(b, at, depth+1); err != nil {
			return 0, err
		}
	}
	return at, nil
}

func errBadHead(b []byte, at int) error {
	switch {
	case at >= len(b):
		return fmt.Errorf("%w: it ends at byte %d, where a value should start", ErrMalformed, at)
	case b[at] == codeUnused:
		return fmt.Errorf("%w: byte %d is 0xc1, which starts no msgpack value", ErrMalformed, at)
	default:
		return fmt.Errorf("%w: the value at byte %d is cut off by the end, at byte %d", ErrMalformed, at, len(b))
	}
}

func errWrongKind(b []byte, at int, want string) error {
	got := readHead(b, at).kind
	if got == kindBad {
		return errBadHead(b, at)
	}
	return fmt.Errorf("%w: the value at byte %d is %s, but must be %s", ErrMalformed, at, kindNames[got], want)
}

func errTrailing(b []byte, at int) error {
	return fmt.Errorf("%w: it is complete at byte %d, but is %d bytes long", ErrMalformed, at, len(b))
}

func errDepth(at int) error {
	return fmt.Errorf("%w: level %d starts at byte %d, and the limit is %d", ErrTooDeep, MaxDepth+1, at, MaxDepth)
}
