package checkpoint

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"github.com/zeebo/xxh3"

	"github.com/shamal-stream/shamal/internal/durable"
)

// Dir is a Store in a directory that one process at a time writes, as the next epoch.
type Dir struct {
	path string
	// lasting says that the state must outlive this process, and the machine's power.
	lasting bool
	epoch   uint64

	mu        sync.Mutex
	manifests []*Manifest
}

const (
	manifestsFile    = "manifests.json"
	manifestsVersion = 1
)

type manifestsDocument struct {
	Version   int         `json:"version"`
	Manifests []*Manifest `json:"manifests"`
	Checksum  string      `json:"checksum"`
}

func checksum(manifests []*Manifest) string {
	text, _ := json.Marshal(manifests) // They hold only what JSON can.
	return fmt.Sprintf("%016x", xxh3.Hash(text))
}

// OpenDir makes the directory if it is missing. One that is not lasting syncs nothing.
func OpenDir(path string, lasting bool) (d *Dir, err error) {
	d = &Dir{path: path, lasting: lasting, epoch: 1}
	if d.manifests, err = ReadDir(path).Manifests(context.Background()); err != nil {
		return nil, err
	}
	for _, m := range d.manifests {
		d.epoch = max(d.epoch, m.Epoch+1)
	}
	return d, durable.MkdirAll(path)
}

// ReadDir is a Source over a Dir's path, which another process may be writing.
type ReadDir string

// Manifests has none for a directory that does not exist.
func (d ReadDir) Manifests(context.Context) ([]*Manifest, error) {
	path := filepath.Join(string(d), manifestsFile)
	text, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	var doc manifestsDocument
	switch err := json.Unmarshal(text, &doc); {
	case doc.Version > manifestsVersion:
		return nil, fmt.Errorf("%s has format version %d, and this shamal reads up to %d; upgrade shamal, or use another data directory", path, doc.Version, manifestsVersion)
	case err != nil || doc.Checksum != checksum(doc.Manifests):
		return nil, fmt.Errorf("%s %w; restore the data directory, or remove all of it to read the input again", path, ErrDamaged)
	}
	return doc.Manifests, nil
}

// Get opens a segment.
func (d ReadDir) Get(_ context.Context, name string) (io.ReadCloser, error) {
	return os.Open(filepath.Join(string(d), filepath.Base(name)))
}

// Get opens a segment.
func (d *Dir) Get(ctx context.Context, name string) (io.ReadCloser, error) {
	return ReadDir(d.path).Get(ctx, name)
}

// Epoch is past all that the directory had.
func (d *Dir) Epoch() uint64 { return d.epoch }

// Admit takes every checkpoint.
func (*Dir) Admit(context.Context, int64) error { return nil }

// Held is never so.
func (*Dir) Held(context.Context) (bool, error) { return false, nil }

// Put leaves the sync of the name to the commit that follows.
func (d *Dir) Put(_ context.Context, name string, from io.Reader) error {
	path := filepath.Join(d.path, name)
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return err
	}
	if _, err = io.Copy(file, from); err == nil && d.lasting {
		err = file.Sync()
	}
	if err = errors.Join(err, file.Close()); err != nil {
		_ = os.Remove(path) // The next epoch's sweep would.
	}
	return err
}

// Delete removes a segment, if it is there.
func (d *Dir) Delete(_ context.Context, name string) error {
	if err := os.Remove(filepath.Join(d.path, name)); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

// Names has other files too, whose names start with no epoch.
func (d *Dir) Names(context.Context) (names []string, err error) {
	entries, err := os.ReadDir(d.path)
	for _, entry := range entries {
		names = append(names, entry.Name())
	}
	return names, err
}

// Manifests returns copies.
func (d *Dir) Manifests(context.Context) (copies []*Manifest, _ error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	for _, m := range d.manifests {
		copies = append(copies, m.clone())
	}
	return copies, nil
}

func (m *Manifest) clone() *Manifest {
	return &Manifest{m.Epoch, m.Worker, m.Owns, slices.Clone(m.Segments)}
}

// Commit replaces a manifest.
func (d *Dir) Commit(ctx context.Context, m *Manifest) error { return d.change(ctx, m, m.clone()) }

// Forget removes one.
func (d *Dir) Forget(ctx context.Context, m *Manifest) error { return d.change(ctx, m) }

func (d *Dir) change(ctx context.Context, old *Manifest, replacement ...*Manifest) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	kept := slices.DeleteFunc(slices.Clone(d.manifests), func(m *Manifest) bool { return m.Epoch == old.Epoch && m.Worker == old.Worker })
	kept = append(kept, replacement...)
	if d.lasting {
		if err := d.save(ctx, kept); err != nil {
			return err
		}
	}
	d.manifests = kept
	return nil
}

func (d *Dir) save(ctx context.Context, manifests []*Manifest) error {
	const draft = manifestsFile + ".new"
	text, err := json.Marshal(manifestsDocument{manifestsVersion, manifests, checksum(manifests)})
	if err == nil {
		err = d.Put(ctx, draft, bytes.NewReader(text))
	}
	if err == nil {
		err = durable.SyncDir(d.path) // A manifest must not be durable before the names in it are.
	}
	if err == nil {
		err = os.Rename(filepath.Join(d.path, draft), filepath.Join(d.path, manifestsFile))
	}
	if err == nil {
		err = durable.SyncDir(d.path)
	}
	return err
}
