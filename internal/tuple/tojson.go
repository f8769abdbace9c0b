package tuple

import (
	"bytes"
	"encoding/base64"
	"math"
	"strconv"
	"time"
	"unicode"
	"unicode/utf8"
)

// AppendJSON appends one msgpack value as JSON on one line, with no newline.
// Field order and all 64 bits of integers are kept, and a whole float gets ".0"
// so that it reads back as a float. What JSON lacks is written as follows:
//
//	binary                a base64 string
//	timestamp             an RFC 3339 string in UTC, for the years 0 to 9999
//	other extension       {"ext":TYPE,"data":"BASE64"}
//	NaN, infinities       null
//	key of another type   a string that holds its JSON
//	invalid UTF-8         U+FFFD for each byte
//
// Control characters and line separators are escaped, so the text is safe on a
// terminal. On an error, which wraps ErrMalformed or ErrTooDeep, dst is
// returned at its old length.
func AppendJSON(dst, value []byte) ([]byte, error) {
	w := jsonWriter{in: value}
	out, err := w.value(dst, 0)
	if err != nil {
		return dst, err
	}
	if w.at != len(value) {
		return dst, errTrailing(value, w.at)
	}
	return out, nil
}

type jsonWriter struct {
	in    []byte
	at    int
	inKey bool
}

func (w *jsonWriter) value(dst []byte, depth int) ([]byte, error) {
	h := readHead(w.in, w.at)
	switch {
	case h.kind == kindBad:
		return nil, errBadHead(w.in, w.at)
	case h.kind >= kindArray && depth >= MaxDepth:
		return nil, errDepth(w.at)
	}
	w.at = h.end
	switch h.kind {
	case kindArray:
		return w.array(dst, h.n, depth+1)
	case kindMap:
		return w.object(dst, h.n, depth+1)
	default:
		return appendJSONScalar(dst, w.in, h), nil
	}
}

func (w *jsonWriter) array(dst []byte, n uint64, depth int) (_ []byte, err error) {
	dst = append(dst, '[')
	for i := range n {
		if i > 0 {
			dst = append(dst, ',')
		}
		if dst, err = w.value(dst, depth); err != nil {
			return nil, err
		}
	}
	return append(dst, ']'), nil
}

func (w *jsonWriter) object(dst []byte, n uint64, depth int) (_ []byte, err error) {
	dst = append(dst, '{')
	for i := range n {
		if i > 0 {
			dst = append(dst, ',')
		}
		if dst, err = w.key(dst, depth); err != nil {
			return nil, err
		}
		if dst, err = w.value(append(dst, ':'), depth); err != nil {
			return nil, err
		}
	}
	return append(dst, '}'), nil
}

// key quotes a key that is not a string. Keys within it stay bare, since
// quoting at every level would double the backslashes at every level.
func (w *jsonWriter) key(dst []byte, depth int) ([]byte, error) {
	start, nested := len(dst), w.inKey
	w.inKey = true
	dst, err := w.value(dst, depth)
	w.inKey = nested
	if err != nil || nested || dst[start] == '"' {
		return dst, err
	}
	end := len(dst)
	dst = appendJSONString(dst, dst[start:end])
	return append(dst[:start], dst[end:]...), nil
}

func appendJSONScalar(dst, in []byte, h head) []byte {
	switch h.kind {
	case kindString:
		return appendJSONString(dst, h.data(in))
	case kindUint:
		return strconv.AppendUint(dst, h.n, 10)
	case kindNegative:
		return strconv.AppendInt(dst, int64(h.n), 10)
	case kindFloat:
		return appendJSONFloat(dst, math.Float64frombits(h.n))
	case kindBool:
		return strconv.AppendBool(dst, h.n != 0)
	case kindBytes:
		return appendJSONBytes(dst, h.data(in))
	case kindExt:
		return appendJSONExt(dst, h.data(in))
	default:
		return append(dst, "null"...)
	}
}

// appendJSONFloat writes a float32 too with a float64's digits: its own
// shortest digits would read back as another value, and so as another key.
func appendJSONFloat(dst []byte, f float64) []byte {
	switch size := math.Abs(f); {
	case math.IsNaN(f), math.IsInf(f, 0):
		return append(dst, "null"...)
	case size >= 1e21, size != 0 && size < 1e-6:
		return strconv.AppendFloat(dst, f, 'e', -1, 64)
	}
	start := len(dst)
	dst = strconv.AppendFloat(dst, f, 'f', -1, 64)
	if bytes.IndexByte(dst[start:], '.') < 0 {
		dst = append(dst, ".0"...)
	}
	return dst
}

func appendJSONBytes(dst, data []byte) []byte {
	return append(base64.StdEncoding.AppendEncode(append(dst, '"'), data), '"')
}

func appendJSONExt(dst, ext []byte) []byte {
	const year0, year10000 = -62167219200, 253402300800
	if seconds, nanos, ok := timestamp(ext); ok && seconds >= year0 && seconds < year10000 {
		dst = time.Unix(seconds, int64(nanos)).UTC().AppendFormat(append(dst, '"'), time.RFC3339Nano)
		return append(dst, '"')
	}
	dst = strconv.AppendInt(append(dst, `{"ext":`...), int64(int8(ext[0])), 10)
	return append(appendJSONBytes(append(dst, `,"data":`...), ext[1:]), '}')
}

// appendJSONString is ours because JSON libraries pass DEL and the C1 controls,
// on which terminals act.
func appendJSONString(dst, s []byte) []byte {
	dst = append(dst, '"')
	copied := 0
	for i := 0; i < len(s); {
		if c := s[i]; c >= ' ' && c <= '~' && c != '"' && c != '\\' {
			i++
			continue
		}
		r, size := utf8.DecodeRune(s[i:])
		invalid := r == utf8.RuneError && size == 1
		if invalid || r < utf8.RuneSelf || unicode.IsControl(r) || r == '\u2028' || r == '\u2029' {
			dst = appendJSONEscape(append(dst, s[copied:i]...), r)
			copied = i + size
		}
		i += size
	}
	return append(append(dst, s[copied:]...), '"')
}

func appendJSONEscape(dst []byte, r rune) []byte {
	const hex = "0123456789abcdef"
	switch r {
	case '"', '\\':
		return append(dst, '\\', byte(r))
	case '\n':
		return append(dst, `\n`...)
	case '\r':
		return append(dst, `\r`...)
	case '\t':
		return append(dst, `\t`...)
	case utf8.RuneError:
		return utf8.AppendRune(dst, r)
	default:
		return append(dst, '\\', 'u', hex[r>>12], hex[r>>8&15], hex[r>>4&15], hex[r&15])
	}
}
