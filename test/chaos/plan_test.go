//go:build linux

package main

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func draw(seed uint64, faults int, gentleOnly bool) (steps []string) {
	for p := (&plan{random: rand.New(rand.NewPCG(seed, 0)), gentleOnly: gentleOnly}); len(steps) < faults; {
		for _, s := range p.burst(faults - len(steps)) {
			steps = append(steps, fmt.Sprint(s.kind.name, ":", s.after, s.length, s.seed))
		}
	}
	return steps
}

func TestTheSeedDecidesThePlanAndADeckHasEveryKind(t *testing.T) {
	deck := 0
	for _, k := range kinds {
		deck += k.weight
	}
	steps, gentle := draw(1, deck, false), draw(1, deck, true)
	if len(steps) != deck || !slices.Equal(steps, draw(1, deck, false)) || slices.Equal(steps, draw(2, deck, false)) {
		t.Errorf("the plan does not follow from its seed: %q", steps)
	}
	for _, k := range kinds {
		is := func(step string) bool { return strings.HasPrefix(step, k.name+":") }
		if !slices.ContainsFunc(steps, is) || slices.ContainsFunc(gentle, is) != k.gentle {
			t.Errorf("%q is dealt wrongly", k.name)
		}
	}
}

func TestEachPlantStillFitsTheSource(t *testing.T) {
	for name, p := range plants {
		dir := t.TempDir()
		if _, err := p.writeOverlay("../..", dir); err != nil {
			t.Fatalf("%s: %v", name, err)
		}
		if patched, _ := os.ReadFile(filepath.Join(dir, "planted.go")); !strings.Contains(string(patched), p.faulty) {
			t.Errorf("%s was not planted", name)
		}
	}
}

func TestOptionsThatCannotWorkAreRefused(t *testing.T) {
	for args, want := range map[string]string{
		"500": "not a flag", "-rate=0": "-rate", "-faults=-1": "-faults", "-soak=0.1": "-soak", "-soak=NaN": "-soak",
		"-plant=weed": "early-ack", "-plant=early-ack -shamal=bin/shamal": "leave out -shamal",
	} {
		if _, err := parseOptions(strings.Fields(args)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: want an error with %q, got %v", args, want, err)
		}
	}
}
