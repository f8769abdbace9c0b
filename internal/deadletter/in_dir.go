package deadletter

import (
	"bufio"
	"context"
	"errors"
	"io"
	"io/fs"
	"iter"
	"os"
	"path/filepath"
	"syscall"

	"github.com/shamal-stream/shamal/engine"
	"github.com/shamal-stream/shamal/internal/durable"
)

// InDir returns the archive of the letters that Stores have put in dir. The
// caller holds the data directory's lock while it replays or purges.
func InDir(dir string) *Archive { return &Archive{dirShelf(dir)} }

type dirShelf string

func (d dirShelf) store(context.Context, []engine.DeadLetter) error {
	return errors.New("an archive in a directory takes letters through Open")
}

func (d dirShelf) names(_ context.Context, after string) iter.Seq2[string, error] {
	return func(yield func(string, error) bool) {
		entries, err := os.ReadDir(string(d))
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			yield("", err)
			return
		}
		for _, entry := range entries {
			if name := entry.Name(); name > after && filepath.Ext(name) == extension && !entry.IsDir() && !yield(name, nil) {
				return
			}
		}
	}
}

func (d dirShelf) open(_ context.Context, name string) (io.ReadCloser, error) {
	return os.Open(d.label(name))
}

func (d dirShelf) rewrite(_ context.Context, name string, edit func(io.Writer, io.Reader) error) error {
	defer lockDir(string(d), syscall.LOCK_EX)()
	path := d.label(name)
	old, err := os.Open(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	defer old.Close()
	// The name is fixed, so that what a crash leaves is replaced by the next try.
	draft, err := os.OpenFile(path+".tmp", os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return err
	}
	defer os.Remove(draft.Name())
	defer draft.Close()
	buffered := bufio.NewWriterSize(draft, 64<<10)
	if err := errors.Join(edit(buffered, old), buffered.Flush()); err != nil {
		return err
	}
	size, err := draft.Seek(0, io.SeekCurrent)
	if err != nil {
		return err
	}
	if size == 0 {
		err = os.Remove(path)
	} else if err = draft.Sync(); err == nil {
		err = os.Rename(draft.Name(), path)
	}
	if err != nil {
		return err
	}
	return durable.SyncDir(string(d))
}

func (d dirShelf) appended() bool { return true }

func (d dirShelf) label(name string) string { return filepath.Join(string(d), name) }

// lockDir keeps the workers that serve a replay from appending to a file while
// it is rewritten. A file system that cannot lock a directory goes without.
func lockDir(dir string, how int) (unlock func()) {
	file, err := os.Open(dir)
	if err != nil {
		return func() {}
	}
	for errors.Is(syscall.Flock(int(file.Fd()), how), syscall.EINTR) {
		continue
	}
	return func() { file.Close() }
}
