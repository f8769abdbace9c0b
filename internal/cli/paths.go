package cli

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"go.uber.org/zap"
	"golang.org/x/sys/unix"

	"github.com/shamal-stream/shamal/internal/deadletter"
	"github.com/shamal-stream/shamal/internal/topology"
)

// deadLetterDir chooses where this run's dead letters go, and creates nothing.
// A store that cannot be written would keep its messages pending for ever.
func deadLetterDir(t *topology.Topology, dataDir string, log *zap.Logger) (string, error) {
	if dataDir != "" {
		dir := filepath.Join(dataDir, "dead-letters")
		if err := checkCreatable(dir); err != nil {
			return "", fmt.Errorf("--data-dir cannot keep dead letters: %w", err)
		}
		return dir, nil
	}
	name := deadletter.UniqueName()
	dir := filepath.Join(t.Dir, ".shamal", "dead-letters", name)
	refusal := checkCreatable(dir)
	if refusal == nil {
		return dir, nil
	}
	state, err := userStateDir()
	dir = filepath.Join(state, "shamal", "dead-letters", name)
	if err == nil {
		err = checkCreatable(dir)
	}
	if err != nil {
		return "", fmt.Errorf("there is nowhere to keep dead letters (%w; %w); name a writable --data-dir", refusal, err)
	}
	log.Info("any dead letters go to "+dir, zap.Error(refusal))
	return dir, nil
}

func userStateDir() (string, error) {
	if dir := os.Getenv("XDG_STATE_HOME"); filepath.IsAbs(dir) {
		return dir, nil
	}
	home, err := os.UserHomeDir()
	return filepath.Join(home, ".local", "state"), err
}

// checkCreatable says why dir, made if need be, could not be written in.
func checkCreatable(dir string) error {
	info, err := os.Stat(dir)
	parent := filepath.Dir(dir)
	switch {
	case (errors.Is(err, fs.ErrNotExist) || errors.Is(err, unix.ENOTDIR)) && parent != dir:
		return checkCreatable(parent)
	case err != nil:
		return err
	case !info.IsDir():
		return fmt.Errorf("%s is not a directory", dir)
	}
	if err := unix.Access(dir, unix.W_OK|unix.X_OK); err != nil {
		return fmt.Errorf("%s: %w", dir, err)
	}
	return nil
}

// checkReportPath refuses a path that could not be written at the end of the
// run. It leaves an old report as it is until then.
func checkReportPath(path string, t *topology.Topology) error {
	info, err := os.Stat(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		var probe *os.File
		if probe, err = os.CreateTemp(filepath.Dir(path), ".shamal-*"); err == nil {
			err = errors.Join(probe.Close(), os.Remove(probe.Name()))
		}
	case err != nil:
	case info.IsDir():
		err = errors.New("it is a directory")
	case sameFile(info, func() (fs.FileInfo, error) { return os.Stat(t.File) }):
		err = errors.New("it is the topology file")
	default:
		err = unix.Access(path, unix.W_OK)
	}
	if inner, ok := errors.AsType[*fs.PathError](err); ok {
		err = inner.Err
	}
	if err != nil {
		return usageError{fmt.Errorf("cannot write --report %s: %w; name another file, in a directory that exists", path, err)}
	}
	return nil
}

// writeReport adds to stdout or stderr when path is one of them, as
// /dev/stdout is, since opening it again could erase the results.
func writeReport(path string, text []byte) error {
	if info, err := os.Stat(path); err == nil {
		for _, stream := range []*os.File{os.Stdout, os.Stderr} {
			if sameFile(info, stream.Stat) {
				_, err := stream.Write(text)
				return err
			}
		}
	}
	return os.WriteFile(path, text, 0o666)
}

func sameFile(info fs.FileInfo, stat func() (fs.FileInfo, error)) bool {
	other, err := stat()
	return err == nil && os.SameFile(info, other)
}
