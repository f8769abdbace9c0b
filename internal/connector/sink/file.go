package sink

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"go.uber.org/zap"
	"golang.org/x/sys/unix"

	"github.com/shamal-stream/shamal/internal/component"
	"github.com/shamal-stream/shamal/internal/connector/setting"
	"github.com/shamal-stream/shamal/internal/grant"
)

// FileSettings declares the file bolt's config.
var FileSettings = []setting.Setting{
	{Name: "path", Type: setting.Text, Required: true, Help: "The file to append to. It and its directories are made if they are missing"},
}

// DefineFile makes the file bolt from its checked config.
func DefineFile(config *setting.Config) (component.Definition, error) {
	given := config.Text("path")
	path := config.Topology.Abs(given)
	info, err := config.Gate.Stat(path)
	switch {
	case path == os.DevNull: // It is never opened, and so needs no grant.
	case grant.Refused(err):
		return component.Definition{}, config.Errorf("path", "%v", err)
	case err == nil && info.IsDir() || strings.HasSuffix(given, "/"):
		return component.Definition{}, config.Errorf("path", "%q is a directory; name a file in it", given)
	case given == "-" || path == "/dev/stdout" || err == nil && !info.Mode().IsRegular():
		return component.Definition{}, config.Errorf("path", "%q is not a regular file, so it cannot be synced; name one, or use the stdout bolt", given)
	case err != nil && !errors.Is(err, fs.ErrNotExist):
		return component.Definition{}, config.Errorf("path", "cannot write %q: %v; choose another path", given, errors.Unwrap(err))
	}
	open := func(ctx context.Context, task component.Task) (component.Bolt, error) {
		b := &fileBolt{ctx: ctx, gate: config.Gate, path: path, log: task.Log}
		// A path that cannot be written fails now, and not as an endless outage.
		if err := b.append(nil); grant.Refused(err) {
			return nil, err
		} else if err != nil {
			return nil, fmt.Errorf("%w; check the path and its permissions", err)
		}
		return b, nil
	}
	return component.Definition{Description: description, OpenBolt: open, WholeBatches: true}, nil
}

type fileBolt struct {
	component.Stateless
	ctx   context.Context
	gate  *grant.Gate
	path  string
	log   *zap.Logger
	batch lines
}

func (b *fileBolt) Execute(in *component.Input, out component.Output) error {
	b.batch.encode(in, out)
	err := b.append(b.batch.text)
	if err == nil {
		b.batch.ack(out)
		return nil
	}
	reason := err.Error()
	for _, id := range b.batch.ids {
		out.Fail(id, component.Unavailable, reason)
	}
	return nil
}

// append adds all of text durably, or none of it. Opening the file each time
// costs little beside a sync, and follows a file that was moved or removed.
func (b *fileBolt) append(text []byte) error {
	if b.path == os.DevNull {
		return nil
	}
	file, err := b.open()
	if err != nil {
		return err
	}
	defer file.Close() // which drops the lock
	if err := acquire(b.ctx, func() error { return unix.Flock(int(file.Fd()), unix.LOCK_EX|unix.LOCK_NB) }); err != nil {
		return fmt.Errorf("lock %s: %w", b.path, err)
	}
	size, err := mend(file, b.log)
	if err != nil || len(text) == 0 {
		return err
	}
	if err := b.commit(file, text, size == 0); err != nil {
		return errors.Join(err, file.Truncate(size))
	}
	return nil
}

func (b *fileBolt) open() (*os.File, error) {
	const flags = os.O_RDWR | os.O_APPEND | os.O_CREATE
	file, err := b.gate.OpenFile(b.path, flags, 0o666)
	if !errors.Is(err, fs.ErrNotExist) {
		return file, err
	}
	if err := makeDirs(b.gate, filepath.Dir(b.path)); err != nil {
		return nil, err
	}
	return b.gate.OpenFile(b.path, flags, 0o666)
}

func (b *fileBolt) commit(file *os.File, text []byte, isNew bool) error {
	if _, err := file.Write(text); err != nil {
		return err
	}
	if isNew {
		if err := syncDir(b.gate, filepath.Dir(b.path)); err != nil {
			return err
		}
	}
	return file.Sync()
}
