package guestlog

import (
	"strconv"
	"unicode"
	"unicode/utf8"
)

// Printable returns a guest's text as one line that is safe for a terminal.
// Past limit bytes it is cut, and ends in "...".
func Printable(text []byte, limit int) string {
	shown, _ := escape(text, limit)
	return shown
}

// escape also says how many bytes of text it showed.
func escape(text []byte, limit int) (shown string, used int) {
	out := make([]byte, 0, min(len(text), limit)+len("..."))
	for used < len(text) {
		r, size := utf8.DecodeRune(text[used:])
		char, before := text[used:used+size], len(out)
		if mustEscape(r, size) {
			quoted := strconv.Quote(string(char))
			out = append(out, quoted[1:len(quoted)-1]...)
		} else {
			out = append(out, char...)
		}
		if len(out) > limit {
			return string(append(out[:before], "..."...)), used
		}
		used += size
	}
	return string(out), used
}

func mustEscape(r rune, size int) bool {
	if r < utf8.RuneSelf {
		return r != '\t' && unicode.IsControl(r)
	}
	return size == 1 || unicode.In(r, unicode.Cc, unicode.Zl, unicode.Zp, unicode.Bidi_Control)
}
