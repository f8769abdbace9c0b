//go:build linux

package main

import (
	"context"
	"errors"
	"io"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

func TestMain(m *testing.M) {
	if os.Getenv(roleVariable) == rolePlain {
		main()
		return
	}
	log.SetOutput(io.Discard)
	m.Run()
}

// scripted is a contender whose outcomes a test chooses.
type scripted func(j job) (outcome, error)

func (s scripted) run(_ context.Context, j job) (outcome, error) { return s(j) }

func rightAfter(took time.Duration) outcome {
	return outcome{First: 1, Last: 1 + int64(took), CPUSeconds: 1, Counts: counts{"to": 2, "be": 1}}
}

func entryOf(who contender, candidates ...settings) *entry {
	if candidates == nil {
		candidates = []settings{{}}
	}
	return &entry{row: new(row), who: who, job: job{Workers: 1}, input: &input{units: 3, want: counts{"to": 2, "be": 1}}, candidates: candidates}
}

func TestWrongOutcomesAreRefused(t *testing.T) {
	paced := func(latencies ...float64) func(*job, *outcome) {
		return func(j *job, o *outcome) { j.Rate, j.Messages, j.Lead, o.Latencies = 1, 3, 1, latencies }
	}
	for want, spoil := range map[string]func(*job, *outcome){
		`"to" is counted 1 times, and should be 2`: func(_ *job, o *outcome) { o.Counts["to"]-- },
		`"to" is counted 3 times, and should be 2`: func(_ *job, o *outcome) { o.Counts["to"]++ },
		`"be" is counted 2 times`:                  func(_ *job, o *outcome) { o.Counts = counts{"to": 1, "be": 2} },
		`"be" is counted 0 times`:                  func(_ *job, o *outcome) { o.Counts = nil },
		`"or", which is not in the input`:          func(_ *job, o *outcome) { o.Counts["or"] = 1 },
		"the first tuple was at 0":                 func(_ *job, o *outcome) { o.First = 0 },
		"the last at 1":                            func(_ *job, o *outcome) { o.Last = o.First },
		"1 latencies for 2 messages":               paced(5),
		"5 µs before it was due":                   paced(5, -5),
		"did not use TCP":                          func(j *job, _ *outcome) { j.Workers, j.Messages = 2, 1<<50 },
	} {
		o := rightAfter(time.Second)
		e := entryOf(scripted(func(job) (outcome, error) { return o, nil }))
		spoil(&e.job, &o)
		if err := race(t.Context(), []*entry{e}, 1, 0); err == nil || !strings.Contains(err.Error(), want) || e.PerSecond != nil {
			t.Errorf("got %v and the figure %v, want a refusal that says: %s", err, e.PerSecond, want)
		}
	}
}

func TestContendersTakeTurnsAfterWarmingUp(t *testing.T) {
	var order string
	named := func(name string) *entry {
		return entryOf(scripted(func(job) (outcome, error) { order += name; return rightAfter(time.Second), nil }))
	}
	if err := race(t.Context(), []*entry{named("a"), named("b"), named("c")}, 3, 0); err != nil || order != "abc"+"abc"+"bca"+"cab" {
		t.Errorf("the order was %s: %v", order, err)
	}
}

func TestNoPassCountsWhileTheJITIsBusy(t *testing.T) {
	busy := 3
	e := entryOf(scripted(func(job) (outcome, error) {
		if busy--; busy < 0 {
			return rightAfter(time.Second), nil
		}
		o := rightAfter(10 * time.Second)
		o.JITSeconds = 0.5
		return o, nil
	}))
	if err := race(t.Context(), []*entry{e}, 2, time.Hour); err != nil || *e.PerSecond != (spread{3, 3, 3}) {
		t.Errorf("got %v: %v", e.PerSecond, err)
	}
}

func TestTheBestCandidateThatWorksIsTaken(t *testing.T) {
	e := entryOf(scripted(func(j job) (outcome, error) {
		seconds := j.Settings["seconds"].(int)
		o := rightAfter(time.Duration(seconds) * time.Second)
		if j.Settings["loses"] == true {
			o.Counts["to"]--
		}
		return o, nil
	}), settings{"seconds": 6}, settings{"seconds": 3}, settings{"seconds": 1, "loses": true}, settings{"seconds": 4})
	if err := race(t.Context(), []*entry{e}, 1, 0); err != nil || e.Seconds.Median != 3 || e.Tried[2].Failure == "" {
		t.Errorf("got %v after trying %v: %v", e.Seconds, e.Tried, err)
	}
}

func TestAnErrorInALateRoundIsNotHidden(t *testing.T) {
	broken, passes := errors.New("broken"), 0
	e := entryOf(scripted(func(job) (outcome, error) {
		if passes++; passes == 3 {
			return outcome{}, broken
		}
		return rightAfter(time.Second), nil
	}))
	if err := race(t.Context(), []*entry{e}, 3, 0); !errors.Is(err, broken) || e.PerSecond != nil {
		t.Errorf("got %v", err)
	}
}

func TestAPassWithNoAnswerIsDoneAgainOnceWarm(t *testing.T) {
	// The first pass and the fourth get no answer, and those after them are a cold process's.
	passes := 0
	e := entryOf(scripted(func(job) (outcome, error) {
		switch passes++; passes {
		case 1, 4:
			return outcome{}, errNoAnswer
		case 2, 5:
			return rightAfter(time.Minute), nil
		}
		return rightAfter(time.Second), nil
	}))
	if err := race(t.Context(), []*entry{e}, 3, 0); err != nil || len(e.Rounds) != 3 || *e.PerSecond != (spread{3, 3, 3}) || e.Restarts != 2 {
		t.Errorf("got %v from %d rounds, after %d restarts: %v", e.PerSecond, len(e.Rounds), e.Restarts, err)
	}
}

func TestAPeerThatNeverAnswersIsGivenUp(t *testing.T) {
	starts := 0
	e := entryOf(&peer{logPath: filepath.Join(t.TempDir(), "log"), launch: func() *exec.Cmd { starts++; return exec.CommandContext(t.Context(), "true") }})
	if err := race(t.Context(), []*entry{e}, 3, 0); err != nil || !strings.Contains(e.Missing, "no answer") || starts != 1+maxRestarts {
		t.Errorf("it is missing for %q, after %d starts: %v", e.Missing, starts, err)
	}
}
