package console

import (
	"strconv"
	"unicode"
	"unicode/utf8"
)

// appendEscaped appends text with whatever could drive a terminal or reorder
// its display spelled out, as in a Go string. Newlines and tabs stay. Escaping
// twice is the same as once.
func appendEscaped(dst, text []byte) []byte {
	for len(text) > 0 {
		r, size := utf8.DecodeRune(text)
		if unsafeRune(r) || r == utf8.RuneError && size == 1 {
			quoted := strconv.QuoteToASCII(string(text[:size]))
			dst = append(dst, quoted[1:len(quoted)-1]...)
		} else {
			dst = append(dst, text[:size]...)
		}
		text = text[size:]
	}
	return dst
}

func unsafeRune(r rune) bool {
	if r < utf8.RuneSelf {
		return r != '\n' && r != '\t' && unicode.IsControl(r)
	}
	return unicode.In(r, unicode.Cc, unicode.Zl, unicode.Zp, unicode.Bidi_Control)
}
