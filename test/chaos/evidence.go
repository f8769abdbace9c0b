//go:build linux

package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/shamal-stream/shamal/test/chaos/check"
	"github.com/shamal-stream/shamal/test/chaos/rig"
)

var listLetters = []string{"dead-letters", "list", topologyName, "--json"}

// conclude gathers the evidence and has it judged. Windows fire and letters are
// stored some time after the sink has all, so it asks again while it has patience.
func (t *trial) conclude(ctx context.Context, stalled bool) (*check.Verdict, error) {
	defer t.saveDiagnosis(ctx)
	if !stalled {
		// This returns once every message has settled, so the state and the dead letters are final.
		if err := errors.Join(t.insist(ctx, "deactivate", topologyName), t.insist(ctx, "activate", topologyName)); err != nil {
			return nil, err
		}
	}
	for deadline := time.Now().Add(t.patience); ; {
		evidence, err := t.gather(ctx)
		if err != nil {
			return nil, err
		}
		verdict := check.Judge(evidence)
		if verdict.Passed() || stalled || time.Now().After(deadline) || !rig.Sleep(ctx, askPeriod) {
			return verdict, t.save(evidence)
		}
	}
}

func (t *trial) gather(ctx context.Context) (e check.Evidence, err error) {
	e = check.Evidence{WindowSize: windowSize, State: map[int][]byte{}}
	for key := range keys {
		if e.State[key], err = t.ask(ctx, "state", "get", topologyName, "tally", fmt.Sprint(key)); errors.Is(err, errNoState) {
			delete(e.State, key)
		} else if err != nil {
			return e, err
		}
	}
	if e.DeadLetters, err = t.ask(ctx, listLetters...); err != nil {
		return e, err
	}
	var failures [3]error
	e.Input, failures[0] = os.ReadFile(t.path(inputFile))
	e.Sink, failures[1] = os.ReadFile(filepath.Join(t.cluster.Output.Dir, sinkFile))
	e.Windows, failures[2] = os.ReadFile(filepath.Join(t.cluster.Output.Dir, windowsFile))
	return e, errors.Join(failures[:]...)
}

// save copies out what would go with the namespaces.
func (t *trial) save(e check.Evidence) error {
	var state []byte
	for key := range keys {
		state = fmt.Appendf(state, "%d %s\n", key, strings.TrimSpace(string(e.State[key])))
	}
	var err error
	for name, text := range map[string][]byte{sinkFile: e.Sink, windowsFile: e.Windows, "dead-letters.json": e.DeadLetters, "state.txt": state} {
		err = errors.Join(err, os.WriteFile(t.path(name), text, 0o600))
	}
	return err
}

// saveDiagnosis keeps what helps to explain a failure.
func (t *trial) saveDiagnosis(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, t.patience)
	defer cancel()
	for name, args := range map[string][]string{
		"status.json":       {"status", topologyName, "--json"},
		"logs/topology.log": {"logs", topologyName, "--tail=100000"},
	} {
		text, err := t.cluster.Command(ctx, args...)
		if err := errors.Join(err, os.WriteFile(t.path(name), text, 0o600)); err != nil {
			t.log.Printf("cannot save %s: %q", name, err)
		}
	}
}

// judgeLogs follows saveDiagnosis, which fetches the workers' log.
func (t *trial) judgeLogs(verdict *check.Verdict) error {
	names := []string{"topology"}
	for _, d := range t.cluster.Nimbuses {
		names = append(names, d.Name)
	}
	for _, m := range t.cluster.Machines {
		names = append(names, m.Name)
	}
	for _, name := range names {
		path := filepath.Join("logs", name+".log")
		text, err := os.ReadFile(t.path(path))
		if err != nil {
			return err
		}
		verdict.JudgeLog(path, text)
	}
	return nil
}

// deadNumbers is empty if the cluster does not answer.
func (t *trial) deadNumbers(ctx context.Context) (numbers []int) {
	ctx, cancel := context.WithTimeout(ctx, t.patience)
	defer cancel()
	var letters []struct{ Message check.Message }
	listing, _ := t.cluster.Command(ctx, listLetters...)
	_ = json.Unmarshal(listing, &letters)
	for _, letter := range letters {
		numbers = append(numbers, letter.Message.N)
	}
	return numbers
}

var errNoState = errors.New("no state for the key")

// ask repeats a command until it succeeds, since nimbus may still be coming up.
func (t *trial) ask(ctx context.Context, args ...string) ([]byte, error) {
	ctx, cancel := context.WithTimeout(ctx, t.patience)
	defer cancel()
	for {
		answer, err := t.cluster.Command(ctx, args...)
		if err != nil && strings.Contains(err.Error(), errNoState.Error()) {
			return nil, errNoState
		}
		if err == nil {
			return answer, nil
		} else if !rig.Sleep(ctx, askPeriod) {
			return nil, fmt.Errorf("%w: %w", errStalled, err)
		}
	}
}

func (t *trial) insist(ctx context.Context, args ...string) error {
	_, err := t.ask(ctx, args...)
	return err
}
