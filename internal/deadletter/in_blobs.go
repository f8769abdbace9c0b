package deadletter

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"io"
	"io/fs"
	"iter"
	"strings"
	"time"

	"github.com/shamal-stream/shamal/engine"
	"github.com/shamal-stream/shamal/internal/blobs"
)

// keyLayout gives each minute a directory, so that a page does not read the names of all blobs.
const keyLayout = "20060102/1504/05.000000000"

// InBlobs returns the archive under a prefix, which is taken as a directory.
// Several machines may use it at once.
func InBlobs(store *blobs.Store, prefix, topologyName string) *Archive {
	if prefix != "" && !strings.HasSuffix(prefix, "/") {
		prefix += "/"
	}
	return &Archive{&blobShelf{store, prefix, topologyName}}
}

// blobShelf never adds to a blob or uses a key twice. So whichever of two racing
// rewrites wins, it holds every letter that neither of them removed.
type blobShelf struct {
	blobs            *blobs.Store
	prefix, topology string
}

// store gives each source task its own blob, so that machines that replay their shares do not race.
func (b *blobShelf) store(ctx context.Context, letters []engine.DeadLetter) error {
	for len(letters) > 0 {
		var same, others []engine.DeadLetter
		for _, letter := range letters {
			if letter.Source == letters[0].Source && letter.Task == letters[0].Task {
				same = append(same, letter)
			} else {
				others = append(others, letter)
			}
		}
		var text bytes.Buffer
		if err := encode(&text, b.topology, same); err != nil {
			return err
		}
		name := time.Now().UTC().Format(keyLayout) + "-" + rand.Text()[:12] + extension
		if err := b.blobs.Put(ctx, b.prefix+name, &text); err != nil {
			return err
		}
		letters = others
	}
	return nil
}

func (b *blobShelf) names(ctx context.Context, after string) iter.Seq2[string, error] {
	if after != "" {
		after = b.prefix + after
	}
	return func(yield func(string, error) bool) {
		for key, err := range b.blobs.ListAfter(ctx, b.prefix, after) {
			if (err != nil || strings.HasSuffix(key, extension)) && !yield(strings.TrimPrefix(key, b.prefix), err) {
				return
			}
		}
	}
}

func (b *blobShelf) open(ctx context.Context, name string) (io.ReadCloser, error) {
	return b.blobs.Get(ctx, b.prefix+name)
}

func (b *blobShelf) rewrite(ctx context.Context, name string, edit func(io.Writer, io.Reader) error) error {
	old, err := b.open(ctx, name)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	defer old.Close()
	var kept bytes.Buffer
	if err := edit(&kept, old); err != nil {
		return err
	}
	if kept.Len() == 0 {
		return b.blobs.Delete(ctx, b.prefix+name)
	}
	return b.blobs.Put(ctx, b.prefix+name, &kept)
}

func (b *blobShelf) appended() bool { return false }

func (b *blobShelf) label(name string) string { return b.prefix + name }
