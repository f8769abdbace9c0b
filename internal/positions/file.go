package positions

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"slices"

	"github.com/zeebo/xxh3"
)

const formatVersion = 1

// document is the stored format.
type document struct {
	Version  int    `json:"version"`
	Topology string `json:"topology"`
	// Spouts has a position, or null, for each task of each spout.
	Spouts map[string][][]byte `json:"spouts"`
	// Checksum catches damage that leaves valid JSON, which could skip input.
	Checksum string `json:"checksum"`
}

// readDocument returns nil if there is no file.
func readDocument(path string) (*document, error) {
	text, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	var doc document
	err = json.Unmarshal(text, &doc)
	switch {
	case doc.Version > formatVersion:
		return nil, fmt.Errorf("%s has format version %d, and this shamal reads up to %d; upgrade shamal, or use another data directory",
			path, doc.Version, formatVersion)
	case err != nil:
		return nil, damaged(path, err)
	case doc.Version < 1 || doc.Checksum != doc.sum():
		return nil, damaged(path, errors.New("its checksum does not match"))
	}
	return &doc, nil
}

func (d *document) checkOwner(path, name string) error {
	if d.Topology != name {
		return fmt.Errorf("%s belongs to topology %q, not %q", path, d.Topology, name)
	}
	return nil
}

func damaged(path string, cause error) error {
	return fmt.Errorf("%s is damaged: %w; restore it, or remove it to read all input again", path, cause)
}

func (d *document) sum() string {
	hash := xxh3.New()
	for _, name := range slices.Sorted(maps.Keys(d.Spouts)) {
		fmt.Fprintf(hash, "%x", name)
		for _, position := range d.Spouts[name] {
			fmt.Fprintf(hash, ",%x", position)
		}
		fmt.Fprint(hash, ";")
	}
	return fmt.Sprintf("%016x", hash.Sum64())
}

func (d *document) encode() ([]byte, error) {
	d.Checksum = d.sum()
	text, err := json.MarshalIndent(d, "", "  ")
	return append(text, '\n'), err
}
