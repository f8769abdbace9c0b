package cli

import (
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/shamal-stream/shamal/internal/deadletter"
)

// letterChoice is which dead letters a command is for, and where they are.
type letterChoice struct {
	filter deadletter.Filter
	// dataDir is "" for a cluster's.
	dataDir string
}

func addLetterFlags(command *cobra.Command) *letterChoice {
	c, now := new(letterChoice), time.Now()
	// An empty value, as from an unset shell variable, must not widen a purge.
	add := func(name, usage string, repeats bool, set func(string) error) {
		command.Flags().Func(name, usage, func(text string) error {
			if strings.TrimSpace(text) == "" {
				return errors.New("give a value, or leave the flag out")
			}
			if !repeats && command.Flags().Changed(name) {
				return errors.New("give this flag only once")
			}
			return set(text)
		})
	}
	add("id", "only the letter with this `ID`; may be repeated", true, func(id string) error {
		c.filter.IDs = append(c.filter.IDs, id)
		return nil
	})
	add("component", "only letters that the component `NAME` failed or emitted", false, func(name string) error {
		c.filter.Component = name
		return nil
	})
	add("since", "only letters from `TIME` on: RFC 3339, a date in UTC, or an age such as 2h", false, func(text string) (err error) {
		c.filter.Since, err = parseMoment(text, now)
		return err
	})
	add("until", "only letters from before `TIME`", false, func(text string) (err error) {
		c.filter.Until, err = parseMoment(text, now)
		return err
	})
	add("data-dir", "work on the `DIR` of shamal run, with no server", false, func(dir string) error {
		c.dataDir = dir
		return nil
	})
	for _, flag := range []string{"id", "component", "since", "until"} {
		completeFlag(command, flag)
	}
	completeDirs(command, "data-dir")
	return c
}

// check refuses flags that contradict each other, or would be ignored.
func (c *letterChoice) check(command *cobra.Command) error {
	if since, until := c.filter.Since, c.filter.Until; !until.IsZero() && !since.Before(until) {
		return fmt.Errorf("--since (%s) is not before --until (%s), so nothing could match", timeText(since), timeText(until))
	}
	ignored, why := []string{"topology", "set"}, "needs --data-dir; a cluster replays into the topology that it runs"
	if c.dataDir != "" {
		ignored, why = []string{"server", "tenant", "no-wait", "timeout"}, "is for a cluster, and --data-dir for a local run; give one of them"
	}
	for _, flag := range ignored {
		if command.Flags().Changed(flag) {
			return fmt.Errorf("--%s %s", flag, why)
		}
	}
	return nil
}

// parseMoment never returns the zero time, which a filter takes for no bound.
func parseMoment(text string, now time.Time) (time.Time, error) {
	for _, layout := range []string{time.RFC3339, time.DateOnly} {
		if moment, err := time.Parse(layout, text); err == nil && !moment.IsZero() {
			return moment, nil
		}
	}
	if age, ok := parseSpan(text); ok {
		return now.Add(-age), nil
	}
	return time.Time{}, errors.New("give a time such as 2026-01-31T09:00:00Z, a date such as 2026-01-31, or an age such as 2h or 7d")
}

// parseSpan reads a length of time that is not negative, such as 2h or 7d.
func parseSpan(text string) (time.Duration, bool) {
	if span, err := time.ParseDuration(text); err == nil {
		return span, span >= 0
	}
	const day = 24 * time.Hour
	number, inDays := strings.CutSuffix(text, "d")
	days, err := strconv.ParseUint(number, 10, 64)
	return time.Duration(days) * day, inDays && err == nil && days <= uint64(math.MaxInt64/day)
}
