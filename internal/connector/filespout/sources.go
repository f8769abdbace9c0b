package filespout

import (
	"errors"
	"fmt"
	"hash/crc32"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/shamal-stream/shamal/internal/grant"
	"github.com/shamal-stream/shamal/internal/topology"
	"github.com/shamal-stream/shamal/internal/tuple"
)

// source is one input that the path names.
type source struct {
	// path is empty for stdin. name is how messages show it.
	path, name string
	// stream marks what may block and cannot seek.
	stream bool
	size   int64
	// digest covers the names up to this one, which decide who reads what before it.
	digest uint32
}

// The most files that a pattern may match. Each one that is followed is kept open.
const (
	maxMatches  = 10_000
	maxFollowed = 1_000
)

// noMatch is the error for a name or a pattern that stands for nothing yet.
type noMatch struct{ error }

func (p *plan) nameOf(path string) string { return strings.TrimPrefix(path, p.topology.Dir+"/") }

func (p *plan) findSources() ([]source, error) {
	gate, t, pattern, most := p.gate, p.topology, p.path, maxMatches
	if p.follow {
		most = maxFollowed
	}
	if pattern == "-" || pattern == "/dev/stdin" {
		if !gate.Trusted() {
			return nil, errors.New("a tenant has no stdin to read; name a file in a directory that `--allow-path` grants")
		}
		return []source{{name: "stdin", stream: true}}, nil
	}
	if err := checkNotOutput(t, pattern); err != nil {
		return nil, err
	}
	paths, err := match(gate, t, pattern, most)
	if _, none := errors.AsType[noMatch](err); none && p.follow {
		return nil, nil
	} else if none {
		return nil, fmt.Errorf("%w; %s", err, missingHint(gate, t, pattern))
	} else if err != nil {
		return nil, err
	}
	var sources []source
	var digest uint32
	for _, path := range paths {
		s := source{path: path, name: p.nameOf(path)}
		info, err := gate.Stat(path)
		if err == nil && !info.IsDir() {
			err = checkReadable(gate, path)
		}
		switch {
		case grant.Refused(err):
			return nil, err
		case p.follow && errors.Is(err, fs.ErrNotExist):
			continue
		case err != nil:
			return nil, fmt.Errorf("cannot read %q: %w; check the file and its permissions", s.name, errors.Unwrap(err))
		case info.IsDir():
			continue
		case slices.Contains([]string{".zip", ".bz2", ".xz", ".zst"}, filepath.Ext(path)):
			return nil, fmt.Errorf(`%q is compressed, and not with gzip; unpack it, or pipe its text into path: "-"`, s.name)
		}
		digest = crc32.Update(digest, crc32.IEEETable, []byte(s.name+"\x00"))
		s.stream, s.size, s.digest = !info.Mode().IsRegular(), info.Size(), digest
		sources = append(sources, s)
	}
	if info, err := gate.Stat(t.Abs(pattern)); len(sources) == 0 && (!p.follow || err == nil && info.IsDir()) {
		return nil, fmt.Errorf("%q names a directory and no file; to read the files in it, write %q", pattern, filepath.Join(pattern, "*"))
	}
	return sources, nil
}

func checkReadable(gate *grant.Gate, path string) error {
	if gate.Trusted() { // Opening a FIFO would disturb its writer.
		return os.NewSyscallError("access", unix.Access(path, unix.R_OK))
	}
	file, err := gate.OpenFile(path, os.O_RDONLY, 0)
	if err != nil {
		return err
	}
	return file.Close()
}

var globEscaper = strings.NewReplacer(`\`, `\\`, `*`, `\*`, `?`, `\?`, `[`, `\[`)

func absolutePattern(t *topology.Topology, pattern string) string {
	if filepath.IsAbs(pattern) {
		return filepath.Clean(pattern)
	}
	return filepath.Join(globEscaper.Replace(t.Dir), pattern)
}

// checkNotOutput refuses to read what a file bolt writes, which could go on until the disk is full.
func checkNotOutput(t *topology.Topology, pattern string) error {
	for i := range t.Components {
		c := &t.Components[i]
		value, _ := tuple.Field(c.Config, "path")
		output, ok := tuple.String(value)
		if c.Spout || c.Uses != "file" || !ok {
			continue
		}
		path := t.Abs(string(output))
		matched, _ := filepath.Match(absolutePattern(t, pattern), path) // match reports a bad pattern
		if path != os.DevNull && (path == t.Abs(pattern) || matched && (isHidden(pattern) || !isHidden(path))) {
			return fmt.Errorf("%q takes in %q, which %s writes, so the topology would read its own output; write that somewhere else", pattern, output, c.Label())
		}
	}
	return nil
}

// match lists, in order, what a name or a pattern stands for.
func match(gate *grant.Gate, t *topology.Topology, pattern string, most int) ([]string, error) {
	exact := t.Abs(pattern)
	if _, err := gate.Lstat(exact); err == nil || errors.Is(err, fs.ErrPermission) && !grant.Refused(err) {
		return []string{exact}, nil
	}
	if strings.Contains(pattern, "**") {
		return nil, fmt.Errorf("the pattern %q has **, which is not supported; write one */ for each level of directories", pattern)
	}
	paths, err := gate.Glob(absolutePattern(t, pattern))
	switch {
	case grant.Refused(err):
		return nil, err
	case grant.TooWide(err):
		return nil, fmt.Errorf("%q %w; narrow the pattern, or move away the files that are done", pattern, err)
	case err != nil:
		return nil, fmt.Errorf(`no file is named %q, and it is not a valid pattern; close each [, or write it as \[`, pattern)
	}
	if !isHidden(pattern) { // as in a shell, which keeps editors' swap files out
		paths = slices.DeleteFunc(paths, isHidden)
	}
	if len(paths) == 0 {
		return nil, noMatch{fmt.Errorf("no file matches %q", pattern)}
	} else if len(paths) > most {
		return nil, fmt.Errorf("%q matches %d files, and the limit is %d; narrow the pattern, or move away the files that are done", pattern, len(paths), most)
	}
	slices.Sort(paths)
	return paths, nil
}

func isHidden(path string) bool { return strings.HasPrefix(filepath.Base(path), ".") }

func missingHint(gate *grant.Gate, t *topology.Topology, pattern string) string {
	names, _ := gate.Names(filepath.Dir(t.Abs(pattern))) // with none, there is no suggestion
	if near := topology.Suggest(filepath.Base(pattern), names); near != "" {
		return fmt.Sprintf("did you mean %q?", filepath.Join(filepath.Dir(pattern), near))
	}
	if filepath.IsAbs(pattern) {
		return "check the path"
	}
	return "a relative path starts at the topology file's directory, " + t.Dir
}
