package tuple

import "strings"

// FieldAt is Field for a path such as "user.id". A name that has dots of its own is tried first.
func FieldAt(t []byte, path string) (value []byte, ok bool) {
	for nested := true; nested; {
		if value, ok = Field(t, path); ok {
			break
		}
		var outer string
		outer, path, nested = strings.Cut(path, ".")
		t, _ = Field(t, outer)
	}
	return value, ok
}
