//go:build linux

package main

import (
	"context"
	"errors"
	"io"
	"log"
	"testing"
	"testing/synctest"
	"time"
)

func TestAFaultIsTriedUntilItLandsAndOneThatNeverDoesFailsTheRun(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		run := &trial{options: options{patience: time.Minute}, flow: &flow{below: 1}, log: log.New(io.Discard, "", 0)}
		missing := func(times int) []step {
			return []step{{kind: kind{inject: func(context.Context, *blow) error {
				if times--; times >= 0 {
					return errMissed
				}
				return nil
			}}}}
		}
		if err := run.strike(t.Context(), missing(3)); err != nil || len(run.landed) != 1 || run.missed.Load() != 3 {
			t.Errorf("%d landed after %d misses: %v", len(run.landed), run.missed.Load(), err)
		}
		if err := run.strike(t.Context(), missing(1000)); !errors.Is(err, errStalled) || len(run.landed) != 1 {
			t.Errorf("%d landed: %v", len(run.landed), err)
		}
	})
}
