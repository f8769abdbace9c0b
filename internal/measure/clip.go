package measure

import "strings"

// Clip cuts text that is over size bytes, between characters, and marks the cut.
func Clip(text string, size int) string {
	if len(text) <= size {
		return text
	}
	return strings.ToValidUTF8(text[:size], "") + "…"
}
