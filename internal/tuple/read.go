package tuple

import "iter"

// Field returns the raw msgpack of the first field of t that has the name.
func Field(t []byte, name string) (value []byte, ok bool) {
	start := findField(t, name)
	if start < 0 {
		return nil, false
	}
	end := fixstrEnd(t, start)
	if end == 0 {
		if end = skip(t, start); end < 0 {
			return nil, false
		}
	}
	return t[start:end:end], true
}

// Lacks returns the index of the first of the fields that t does not have, or -1.
func Lacks(t []byte, fields []string) int {
	for i, name := range fields {
		if findField(t, name) < 0 {
			return i
		}
	}
	return -1
}

// findField returns the offset of the named field's value, or -1.
func findField(t []byte, name string) int {
	var top head
	if len(t) > 0 && t[0]-codeFixMap <= maxFixCount {
		top = head{kindMap, uint64(t[0] - codeFixMap), 1}
	} else if top = readHead(t, 0); top.kind != kindMap {
		return -1
	}
	at := top.end
	for range top.n {
		start, value := at+1, fixstrEnd(t, at)
		if value == 0 {
			key := readHead(t, at)
			if key.kind != kindString {
				return -1
			}
			start, value = key.end-int(key.n), key.end
		}
		if string(t[start:value]) == name {
			return value
		}
		if at = scalarEnd(t, value); at == 0 {
			if at = skip(t, value); at < 0 {
				return -1
			}
		}
	}
	return -1
}

// Fields yields the name and raw value of each field of t, in order. It stops
// at anything malformed, and at a key that is not a string.
func Fields(t []byte) iter.Seq2[[]byte, []byte] {
	return func(yield func(name, value []byte) bool) {
		top := readHead(t, 0)
		if top.kind != kindMap {
			return
		}
		at := top.end
		for range top.n {
			key := readHead(t, at)
			if key.kind != kindString {
				return
			}
			if at = skip(t, key.end); at < 0 || !yield(key.data(t), t[key.end:at:at]) {
				return
			}
		}
	}
}

// Items yields the raw elements of an array, and stops at anything malformed.
// For any other value it yields nothing.
func Items(array []byte) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		top := readHead(array, 0)
		if top.kind != kindArray {
			return
		}
		at := top.end
		for range top.n {
			end := skip(array, at)
			if end < 0 || !yield(array[at:end:end]) {
				return
			}
			at = end
		}
	}
}

// Elements returns Items and IsArray together. The compiler cannot inline an
// iterator that is one of two results, so a loop over it allocates: on a hot
// path, range over Items.
func Elements(array []byte) (iter.Seq[[]byte], bool) { return Items(array), IsArray(array) }

// IsArray reports whether value starts with the header of an array.
func IsArray(value []byte) bool { return readHead(value, 0).kind == kindArray }

// IsMap reports whether value starts with the header of a map.
func IsMap(value []byte) bool { return readHead(value, 0).kind == kindMap }

// String returns the bytes of a string value. Binary is not a string.
func String(value []byte) ([]byte, bool) {
	h := readHead(value, 0)
	if h.kind != kindString {
		return nil, false
	}
	return h.data(value), true
}
