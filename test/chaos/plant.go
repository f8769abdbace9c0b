//go:build linux

package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// plant is a bug, as a change to one place in the source. The checkout is never written.
type plant struct{ file, sound, faulty string }

var plants = map[string]plant{
	// An input is acked at once, and does not wait for the checkpoint that has its writes.
	"early-ack": {"engine/keeper.go", "k.waiting = append(k.waiting, k.acks...)", "for _, a := range k.acks { k.task.executor.reports.ack(a.root, a.id) }"},
}

func plantNames() string { return strings.Join(slices.Sorted(maps.Keys(plants)), ", ") }

// writeOverlay returns the path of a file for `go build -overlay`.
func (p plant) writeOverlay(root, dir string) (string, error) {
	original, patched, overlay := filepath.Join(root, p.file), filepath.Join(dir, "planted.go"), filepath.Join(dir, "overlay.json")
	source, err := os.ReadFile(original)
	if err != nil {
		return "", err
	}
	if places := strings.Count(string(source), p.sound); places != 1 {
		return "", fmt.Errorf("%s has %q %d times, and not once; bring test/chaos/plant.go up to date", p.file, p.sound, places)
	}
	mapping, err := json.Marshal(map[string]any{"Replace": map[string]string{original: patched}})
	return overlay, errors.Join(err,
		os.WriteFile(patched, []byte(strings.Replace(string(source), p.sound, p.faulty, 1)), 0o600),
		os.WriteFile(overlay, mapping, 0o600))
}
