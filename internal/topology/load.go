package topology

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"time"
)

// Load reads and checks a topology file, after applying overrides, which are
// the path=value arguments of --set. Its error holds one *Error or several.
func Load(path string, overrides []string) (*Topology, error) {
	t, _, err := LoadText(path, overrides)
	return t, err
}

// LoadText is Load, and also returns the file as plain UTF-8, for Parse.
func LoadText(path string, overrides []string) (*Topology, string, error) {
	data, err := readFile(path)
	if err != nil {
		return nil, "", &Error{File: path, Message: err.Error()}
	}
	dir, err := filepath.Abs(filepath.Dir(path))
	if err != nil {
		return nil, "", fmt.Errorf("finding the directory of %s: %w", path, err)
	}
	t, err := parse(data, path, dir, overrides)
	if err != nil {
		return nil, "", err
	}
	text, _ := decode(data) // parse has done this once without fault.
	return t, text, nil
}

// Parse is Load for a file's text. Relative paths start at dir.
func Parse(text, file, dir string, overrides []string) (*Topology, error) {
	if len(text) > MaxFileSize {
		return nil, &Error{File: file, Message: fmt.Sprintf(tooLarge, fmt.Sprint(len(text)), MaxFileSize)}
	}
	return parse([]byte(text), file, dir, overrides)
}

const tooLarge = "the file is %s bytes, and the limit is %d (1 MiB); move data to a mounted file"

func readFile(path string) ([]byte, error) {
	file, err := os.Open(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, errors.New("no such file; give the path of a topology file")
	} else if err != nil {
		return nil, fmt.Errorf("cannot read it: %w", errors.Unwrap(err))
	}
	defer file.Close()
	if info, err := file.Stat(); err == nil && info.IsDir() {
		return nil, fmt.Errorf("this is a directory; name the file, such as %s", filepath.Join(path, "topology.yaml"))
	} else if err == nil && info.Size() > MaxFileSize {
		return nil, fmt.Errorf(tooLarge, fmt.Sprint(info.Size()), MaxFileSize)
	}
	data, err := io.ReadAll(io.LimitReader(file, MaxFileSize+1))
	if len(data) > MaxFileSize {
		return nil, fmt.Errorf(tooLarge, fmt.Sprint("at least ", len(data)), MaxFileSize)
	}
	return data, err
}

func parse(data []byte, file, dir string, overrides []string) (*Topology, error) {
	r := &reporter{file: file}
	root := readTree(r, data)
	if err := r.Err(); err != nil {
		return nil, err
	}
	for _, argument := range overrides {
		root = override(r, root, argument)
	}
	t := &Topology{File: file, Dir: dir, Source: newSource(root, Place{}, 0)}
	t.read(r.section(entry{value: root}, "the topology", "", fileKeys, nil))
	if err := r.Err(); err != nil {
		return nil, err
	}
	return t, nil
}

// readNodes returns nil if data is not YAML.
func readNodes(r *reporter, data []byte) *node {
	text, problem := decode(data)
	if problem != nil {
		r.report(problem.Place, "%s", problem.Message)
		return nil
	}
	body, problem := parseYAML(text)
	if problem != nil {
		r.report(problem.Place, "%s", problem.Message)
		return nil
	}
	return buildTree(r, body, "")
}

func readTree(r *reporter, data []byte) *node {
	root := readNodes(r, data)
	if root == nil {
		return nil
	}
	if root.kind == kindNull && r.Err() == nil {
		r.report(Place{}, "the file is empty; a topology needs at least a spout, as in spouts: {numbers: {uses: generate}}")
	} else if root.kind != kindMap && root.kind != kindNull {
		r.report(root.at, "the file holds %s, but a topology is a map with keys such as spouts and bolts", root)
	}
	return root
}

var namePattern = regexp.MustCompile(NamePattern)

const nameRule = `use 1 to 63 ASCII letters, digits, "-", "_" and ".", starting with a letter or digit`

func (t *Topology) read(s *section) {
	t.readName(s)
	t.Workers = s.integer("workers", 0)
	t.WorkerMemory = s.quantity("worker_memory", 0)
	t.Ackers = s.integer("ackers", t.Workers)
	t.MaxPending = s.integer("max_pending", defaultPending)
	if t.BulkPending = t.MaxPending; !s.has("max_pending") {
		t.BulkPending = defaultBulkPending
	}
	t.TraceRate = s.integer("trace_rate", 0)
	t.CheckpointInterval = time.Duration(s.quantity("checkpoint_interval", 0))
	t.MessageTimeout = time.Duration(s.quantity("message_timeout", 0))
	t.MaxAttempts = s.integer("max_attempts", 0)

	const byName = "write a map from each one's name to its keys"
	spouts := s.collection("spouts", kindMap, byName).entries
	bolts := s.collection("bolts", kindMap, byName).entries
	if len(spouts) == 0 && !s.broken {
		s.report(s.get("spouts").at, "the topology has no spout; add a source, as in spouts: {numbers: {uses: generate}}")
	}
	for _, e := range spouts {
		t.Components = append(t.Components, t.readComponent(s, e, true)...)
	}
	for _, e := range bolts {
		t.Components = append(t.Components, t.readComponent(s, e, false)...)
	}
	t.readLateOfWindows()
	t.checkTaskCount(&s.Problems)
	if len(spouts) > 0 {
		t.checkGraph(&s.Problems)
	}
}

func (t *Topology) readName(s *section) {
	switch t.Name = s.text("name"); {
	case t.Name != "":
		if !namePattern.MatchString(t.Name) {
			s.refuse("name", nameRule)
		}
	case namePattern.MatchString(filepath.Base(t.Dir)):
		t.Name = filepath.Base(t.Dir)
	default:
		t.Name = "topology"
	}
}

// Abs resolves a path that the file gives.
func (t *Topology) Abs(path string) string {
	if filepath.IsAbs(path) {
		return filepath.Clean(path)
	}
	return filepath.Join(t.Dir, path)
}
