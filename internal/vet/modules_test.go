package vet

import "slices"

const forEver = "\x03\x40\x0c\x00\x0b" // (loop (br 0))

var (
	// spin never answers describe.
	spin = describingBy(forEver)
	// fill touches 512 MiB first: (drop (memory.grow 8192)) (memory.fill 0 1 1<<29).
	fill = describingBy("\x41\x80\xc0\x00\x40\x00\x1a" + "\x41\x00\x41\x01\x41\x80\x80\x80\x80\x02\xfc\x0b\x00" + forEver)
)

// describingBy assembles a module with a page of memory, whose every call runs these instructions.
func describingBy(instructions string) []byte {
	sized := func(text string) string { return string([]byte{byte(len(text))}) + text }
	section := func(id byte, text string) []byte { return append([]byte{id}, sized(text)...) }
	return slices.Concat(
		[]byte("\x00asm\x01\x00\x00\x00"),
		section(1, "\x01\x60\x02\x7f\x7f\x01\x7f"),
		section(3, "\x01\x00"),
		section(5, "\x01\x00\x01"),
		section(7, "\x02"+sized("memory")+"\x02\x00"+sized("shamal_call_v1")+"\x00\x00"),
		section(10, "\x01"+sized("\x00"+instructions+"\x41\x00\x0b")),
	)
}
