package build

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"os"
)

// dropDWARF removes a module's debug sections, which are most of its size and
// hold this machine's paths. The linkers' own switches would also remove the
// function names that traps show.
func dropDWARF(path string) error {
	const preamble, customSection = 8, 0
	module, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	kept := bytes.Clone(module[:min(preamble, len(module))])
	for rest := module[len(kept):]; len(rest) > 0; {
		size, width := binary.Uvarint(rest[1:])
		if width <= 0 || size > uint64(len(rest)-1-width) {
			return fmt.Errorf("the linker wrote a module that is cut short at byte %d", len(module)-len(rest))
		}
		end := 1 + width + int(size)
		body := rest[1+width : end]
		_, nameAt := binary.Uvarint(body)
		if rest[0] != customSection || !bytes.HasPrefix(body[max(nameAt, 0):], []byte(".debug_")) {
			kept = append(kept, rest[:end]...)
		}
		rest = rest[end:]
	}
	return os.WriteFile(path, kept, 0o666)
}
