package cli

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/shamal-stream/shamal/internal/api"
)

// blockedPatience is how long a want of room may last before a command stops waiting.
const blockedPatience = 5 * time.Second

// waitOptions say how a command waits for the cluster to carry out its order.
type waitOptions struct {
	timeout positiveDuration
	noWait  bool
}

func addWaitFlags(command *cobra.Command) *waitOptions {
	w := &waitOptions{timeout: positiveDuration(5 * time.Minute)}
	command.Flags().Var(&w.timeout, "timeout", "stop waiting after `TIME`; the cluster goes on")
	command.Flags().BoolVar(&w.noWait, "no-wait", false, "return once the cluster has stored the order")
	completeFlag(command, "timeout")
	return w
}

type positiveDuration time.Duration

func (d *positiveDuration) String() string { return time.Duration(*d).String() }
func (d *positiveDuration) Type() string   { return "duration" }

func (d *positiveDuration) Set(text string) error {
	parsed, err := time.ParseDuration(text)
	if err != nil || parsed <= 0 {
		return errors.New("give a time above zero, such as 30s or 5m")
	}
	*d = positiveDuration(parsed)
	return nil
}

// limit ends a context at --timeout.
func (w *waitOptions) limit(ctx context.Context) (context.Context, context.CancelFunc) {
	return context.WithTimeoutCause(ctx, time.Duration(w.timeout), fmt.Errorf("stopped waiting after %s (--timeout)", &w.timeout))
}

// blockage is a reason, such as a want of room, that ends a wait if it lasts.
type blockage struct {
	since time.Time
}

// lasts takes the latest reason, or "" for none.
func (b *blockage) lasts(reason string) bool {
	switch {
	case reason == "":
		b.since = time.Time{}
		return false
	case b.since.IsZero():
		b.since = time.Now()
	}
	return time.Since(b.since) >= blockedPatience
}

// carryOut gives an order, waits for its change, and prints what result makes of it.
func (r *remote) carryOut(ctx context.Context, w *waitOptions, name string,
	order func(context.Context) (api.Change, error), result func(api.Change) string,
) error {
	ctx, cancel := w.limit(ctx)
	defer cancel()
	change, err := order(ctx)
	if err != nil {
		return orderInDoubt(ctx, name, err)
	}
	if change, err = r.await(ctx, w, name, change); err != nil {
		return err
	}
	switch change.State {
	case api.ChangePending:
		return printPending(name, change)
	case api.ChangeFailed:
		return changeFailure(name, change)
	}
	return printResult("%s\n", result(change))
}

// orderInDoubt explains an order that was given up before its answer came.
func orderInDoubt(ctx context.Context, name string, err error) error {
	if ctx.Err() == nil {
		return err
	}
	return fmt.Errorf("%w; if the order reached the cluster, it goes on there: see `shamal status %s`", err, name)
}

// await returns a change that is still pending only with --no-wait, or with an error.
func (r *remote) await(ctx context.Context, w *waitOptions, name string, change api.Change) (api.Change, error) {
	if w.noWait {
		return change, nil
	}
	ctx, giveUp := context.WithCancelCause(ctx)
	defer giveUp(nil)
	var unplaced blockage
	unplaced.lasts(change.Unplaced)
	announced := false
	change, err := r.client.Await(ctx, name, change, func(pending api.Change) {
		if !announced {
			announced = true
			fmt.Fprintf(r.stderr, "waiting for the %s of %s\n", actionNoun(pending), name)
		}
		if unplaced.lasts(pending.Unplaced) {
			giveUp(errors.New("no room"))
		}
	})
	switch {
	case err != nil && change.Unplaced != "":
		return change, fmt.Errorf("%s is unplaced: %s\nThe %s stays in the cluster, and it starts once there is room", name, change.Unplaced, actionNoun(change))
	case err != nil:
		return change, fmt.Errorf("%w; the %s goes on in the cluster: see `shamal status %s`", err, actionNoun(change), name)
	case change.CutShort:
		fmt.Fprintln(r.stderr, "warning: the drain was cut short, with messages still in flight")
	}
	return change, nil
}

func actionNoun(change api.Change) string {
	return strings.Replace(change.Action, "activate", "activation", 1)
}

func printPending(name string, change api.Change) error {
	return printResult("ordered the %s of %s, as change %s\n", actionNoun(change), name, change.ID)
}

// changeFailure is the error of a change that failed, with its code.
func changeFailure(name string, change api.Change) error {
	var err error = change.Error
	switch {
	case change.Error == nil:
		err = fmt.Errorf("the %s of %s failed", actionNoun(change), name)
	case change.Error.Code != api.InvalidTopology:
		err = fmt.Errorf("the %s of %s failed: %w", actionNoun(change), name, err)
	}
	if change.RolledBack > 0 {
		err = fmt.Errorf("%w\n%s %s%s", err, name, fallbackText(change), pauseText(change))
	} else if change.Error != nil && change.Error.Code == api.CannotStart && change.Action == "deploy" {
		err = fmt.Errorf("%w\n%[2]s is kept, as failed; mend the cause and deploy again, or retry it with `shamal activate %[2]s`", err, name)
	}
	return err
}

// fallbackText says what became of the version that a failed change was to replace.
func fallbackText(change api.Change) string {
	if change.Paused > 0 {
		return fmt.Sprintf("was rolled back to version %d", change.RolledBack)
	}
	return fmt.Sprintf("goes on undisturbed at version %d", change.RolledBack)
}

// pauseText ends a result with how long the stream paused, if it did.
func pauseText(change api.Change) string {
	if change.Paused <= 0 {
		return ""
	}
	pause := time.Duration(change.Paused * float64(time.Second))
	return "; the stream paused for " + max(pause.Round(time.Millisecond), time.Millisecond).String()
}
