// Package deadletter keeps the messages that a topology gave up on, as JSON
// lines in a directory or a blob store. It knows nothing of why or when they are stored.
package deadletter

import (
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/shamal-stream/shamal/engine"
	"github.com/shamal-stream/shamal/internal/component"
	"github.com/shamal-stream/shamal/internal/tuple"
)

const (
	formatVersion = 1
	extension     = ".jsonl"
)

// Record is one stored line.
type Record struct {
	Version  int       `json:"version"`
	ID       string    `json:"id"`
	Time     time.Time `json:"time"`
	Topology string    `json:"topology"`

	Source     string `json:"source"`
	Task       int    `json:"task"`
	Stream     string `json:"stream"`
	DirectTask *int   `json:"direct_task,omitempty"`
	Origin     string `json:"origin,omitempty"`

	Component string `json:"component"`
	Cause     string `json:"cause"`
	Error     string `json:"error"`
	Attempts  int    `json:"attempts"`

	// Message is for people: the tuple as an object, or raw input as a string.
	// It is absent for a tuple that JSON cannot show.
	Message json.RawMessage `json:"message,omitempty"`
	// Msgpack or Raw holds the exact bytes.
	Msgpack []byte `json:"msgpack,omitempty"`
	Raw     []byte `json:"raw,omitempty"`
}

func newRecord(topology string, letter *engine.DeadLetter) *Record {
	record := &Record{
		Version: formatVersion, ID: rand.Text(), Time: letter.Time.UTC(), Topology: topology,
		Source: letter.Source, Task: letter.Task, Stream: letter.Stream, Origin: letter.Origin,
		Component: letter.Component, Cause: letter.Cause, Error: letter.Error, Attempts: letter.Attempts,
		Msgpack: letter.Tuple, Raw: letter.Raw,
	}
	if letter.DirectTask != component.AnyTask {
		record.DirectTask = &letter.DirectTask
	}
	readable := letter.Tuple
	if len(readable) == 0 {
		readable = tuple.AppendString(nil, letter.Raw)
	}
	if text, err := tuple.AppendJSON(nil, readable); err == nil {
		record.Message = text
	}
	return record
}

func (r *Record) letter() engine.DeadLetter {
	letter := engine.DeadLetter{
		Time: r.Time, Source: r.Source, Task: r.Task, Stream: r.Stream, DirectTask: component.AnyTask, Origin: r.Origin,
		Component: r.Component, Cause: r.Cause, Error: r.Error, Attempts: r.Attempts,
		Tuple: r.Msgpack, Raw: r.Raw,
	}
	if r.DirectTask != nil {
		letter.DirectTask = *r.DirectTask
	}
	return letter
}

func encode(to io.Writer, topology string, letters []engine.DeadLetter) error {
	encoder := json.NewEncoder(to)
	encoder.SetEscapeHTML(false)
	for i := range letters {
		if err := encoder.Encode(newRecord(topology, &letters[i])); err != nil {
			return err
		}
	}
	return nil
}

func parse(line []byte) (*Record, error) {
	var record Record
	err := json.Unmarshal(line, &record)
	switch {
	case record.Version > formatVersion:
		return nil, fmt.Errorf("format version %d is newer than this shamal's %d; upgrade shamal to read it", record.Version, formatVersion)
	case err != nil:
		return nil, fmt.Errorf("not a dead letter: %w", err)
	case record.Version < 1:
		return nil, errors.New("not a dead letter: it has no format version")
	}
	return &record, nil
}
