package cli

import (
	"errors"
	"fmt"

	"go.uber.org/zap"

	"github.com/shamal-stream/shamal/engine"
	"github.com/shamal-stream/shamal/internal/control"
	"github.com/shamal-stream/shamal/internal/deadletter"
	"github.com/shamal-stream/shamal/internal/report"
)

// conclude writes the report and the summary however the run ended, and
// returns what decides the exit status.
func (r *run) conclude(runErr error) error {
	if r.group == nil {
		return errors.Join(runErr, r.saveReport(report.New(r.topology, 0, nil, engine.Counts{})))
	}
	counts := r.group.Counts()
	result := report.New(r.topology, r.elapsed, r.group.Workers(), counts)
	saveErr := r.saveReport(result)
	failure, _ := errors.AsType[*control.Failure](runErr)
	// As with any filter, `shamal run | head` is no cause for a message.
	quiet := failure != nil && failure.OutputClosed && saveErr == nil
	if !quiet {
		fmt.Fprint(r.stderr, result.Summary(r.topology, r.outcome(runErr)))
	}
	letters := r.deadLetters(counts)
	if letters.Count > 0 {
		fmt.Fprint(r.stderr, report.DeadLetters(letters, r.deadLetterDir))
	}
	switch {
	case quiet:
		return exitStatus(exitFailed)
	case runErr != nil || saveErr != nil:
		return errors.Join(runErr, saveErr)
	case letters.Count > 0:
		return exitStatus(exitDeadLetters)
	}
	return nil
}

func (r *run) outcome(err error) string {
	switch {
	case err != nil:
		return "stopped"
	case r.signals.first.Err() != nil:
		return "drained"
	}
	return "finished"
}

// deadLetters asks the store too, since a worker may die before it reports one.
func (r *run) deadLetters(counts engine.Counts) deadletter.Summary {
	summary, err := deadletter.Summarize(r.deadLetterDir, r.started)
	if err != nil {
		r.log.Warn("cannot read all the dead letters", zap.Error(err))
	}
	summary.Count = max(summary.Count, int(report.DeadLettered(counts)))
	return summary
}

func (r *run) saveReport(result *report.Report) error {
	if r.reportPath == "" {
		return nil
	}
	text, err := result.JSON()
	if err == nil {
		err = writeReport(r.reportPath, text)
	}
	if err != nil {
		return fmt.Errorf("cannot write the report: %w", err)
	}
	return nil
}
