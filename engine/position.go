package engine

import (
	"errors"
	"fmt"
	"time"

	"github.com/shamal-stream/shamal/internal/component"
)

// position is what a task needs to go on in another process.
//
// Stored, version 1: the version, stage, deaths (a byte each), flying and
// blamed (64 bits each, little-endian), then the cursor. Version 2 has latest
// (likewise) before the cursor, and is written only if there is one.
type position struct {
	// cursor ends the settled prefix of the task's messages.
	cursor []byte
	// latest is the greatest event time up to the cursor, or NoTime.
	latest int64
	stage  stage
	// flying and blamed are fingerprints of messages, or 0. See probe.
	flying, blamed uint64
	deaths         uint8
}

// stage is how far a task has come in one run. Its values are stored.
type stage uint8

const (
	untouched stage = iota
	// ended is the end of the task's input, with all of it settled.
	ended
	// working follows a spout's first call, or a bolt's first input.
	working
	// finishing follows a bolt's first emit at finish.
	finishing
)

const (
	untimedVersion   = 1
	positionVersion  = 2
	positionHeadSize = 19
)

func (p *position) append(dst []byte) []byte {
	timed := p.latest != component.NoTime
	dst = append(dst, untimedVersion+flag(timed), byte(p.stage), p.deaths)
	if dst = little.AppendUint64(little.AppendUint64(dst, p.flying), p.blamed); timed {
		dst = little.AppendUint64(dst, uint64(p.latest))
	}
	return append(dst, p.cursor...)
}

func parsePosition(stored []byte) (position, error) {
	p := position{latest: component.NoTime}
	if len(stored) == 0 {
		return p, nil
	}
	cursorAt := positionHeadSize + 8*int(flag(stored[0] == positionVersion))
	switch {
	case stored[0] != untimedVersion && stored[0] != positionVersion:
		return p, fmt.Errorf("the position has format %d, and this release reads up to %d: use a newer shamal", stored[0], positionVersion)
	case len(stored) < cursorAt:
		return p, errors.New("the position is cut short")
	case stored[0] == positionVersion:
		p.latest = int64(little.Uint64(stored[positionHeadSize:]))
	}
	p.stage, p.deaths, p.flying, p.blamed = stage(stored[1]), stored[2], little.Uint64(stored[3:]), little.Uint64(stored[11:])
	p.cursor = append(p.cursor, stored[cursorAt:]...)
	return p, nil
}

// Resume turns a position saved by one run into the one for the next to start
// from: its cursor and event time alone, or nil if it has none.
func Resume(saved []byte) ([]byte, error) {
	p, err := parsePosition(saved)
	if err != nil || len(p.cursor) == 0 {
		return nil, err
	}
	return (&position{cursor: p.cursor, latest: p.latest}).append(nil), nil
}

func (s *source) saveChange(change func(*position)) error {
	s.shard.mu.Lock()
	change(&s.saved)
	s.unsaved = true
	s.shard.mu.Unlock()
	return s.save()
}

// save stores the position if it has moved.
func (s *source) save() error {
	s.saving.Lock()
	defer s.saving.Unlock()
	s.shard.mu.Lock()
	moved := s.unsaved
	if moved {
		s.position, s.unsaved = s.saved.append(s.position[:0]), false
	}
	s.shard.mu.Unlock()
	if !moved {
		return nil
	}
	if err := s.worker.positions.Save(s.node.Name, s.index, s.position); err != nil {
		return component.Fatal(fmt.Errorf("saving the position of %s: %w", s.node, err))
	}
	return nil
}

const (
	// savePeriod bounds how much settled work is done again after a worker's death.
	savePeriod = 100 * time.Millisecond
	// A worker that keeps dying saves more often, to close in on the cause.
	warySavePeriod = 2 * time.Millisecond
)

// savePositions also saves once at the end, for a run that stops short.
func (w *Worker) savePositions() error {
	waryUntil := time.Now().Add(2 * maxProbeTime)
	for stopping := false; !stopping; {
		// A ticker would wake an idle worker.
		select {
		case <-w.ctx.Done():
		case <-w.cursorMoved:
		}
		period := savePeriod
		if w.keepsDying && time.Now().Before(waryUntil) {
			period = warySavePeriod
		}
		select {
		case <-w.ctx.Done():
			stopping = true
		case <-time.After(period):
		}
		for _, e := range w.spoutExecutors {
			for _, t := range e.tasks {
				if err := t.source.save(); err != nil {
					return err
				}
			}
		}
	}
	return nil
}
