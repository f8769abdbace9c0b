package client

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/shamal-stream/shamal/internal/api"
)

const (
	// The seconds of a long poll. The server says nothing of a pending change
	// until they have passed, so a caller that wants progress gets the short one.
	longWait, progressWait = 20, 1
	// The pause between tries doubles from the least to the most.
	leastPause, mostPause = 50 * time.Millisecond, time.Second
)

// Await returns a change once it is done or has failed. It rides out outages
// until ctx ends, and then returns the change as it was last seen, with the
// error. progress, if not nil, sees the pending change about once a second.
func (c *Client) Await(ctx context.Context, topology string, change api.Change, progress func(api.Change)) (api.Change, error) {
	wait := longWait
	if progress != nil {
		wait = progressWait
	}
	if change.State != api.ChangePending {
		return change, nil
	}
	err := c.poll(ctx, func() (bool, error) {
		latest, err := c.Change(ctx, topology, change.ID, wait)
		switch {
		case change.Action == "kill" && hasCode(err, api.NotFound):
			// A topology may take its changes with it.
			change.State = api.ChangeDone
		case err != nil:
			return false, err
		default:
			change = latest
		}
		if change.State == api.ChangePending && progress != nil {
			progress(change)
		}
		return change.State != api.ChangePending, nil
	})
	return change, err
}

// FollowLogs visits the last tail lines of a log, and then each new stretch. It
// returns nil once the topology is gone. After the first answer, it rides out
// outages until ctx ends.
func (c *Client) FollowLogs(ctx context.Context, topology string, tail int, visit func(api.Logs) error) error {
	logs, err := c.Logs(ctx, topology, LogQuery{Tail: tail})
	if err == nil {
		err = visit(logs)
	}
	if err != nil {
		return err
	}
	after := logs.Next
	return c.poll(ctx, func() (bool, error) {
		logs, err := c.Logs(ctx, topology, LogQuery{After: after, Tail: tail, Wait: longWait})
		if hasCode(err, api.NotFound) {
			return true, nil
		} else if err != nil {
			return false, err
		}
		after = cmp.Or(logs.Next, after)
		return false, visit(logs)
	})
}

// AwaitDrained returns once a machine has no workers left, riding out outages
// until ctx ends. progress sees the machine while it has some.
func (c *Client) AwaitDrained(ctx context.Context, name string, progress func(api.Machine)) error {
	return c.poll(ctx, func() (bool, error) {
		machines, err := c.Machines(ctx)
		if err != nil {
			return false, err
		}
		i := slices.IndexFunc(machines, func(m api.Machine) bool { return m.Name == name })
		if i < 0 {
			return false, fmt.Errorf("machine %q left the cluster before it had drained", name)
		}
		switch machines[i].State {
		case api.MachineDrained, api.MachineDown:
			return true, nil
		case api.MachineReady:
			return false, fmt.Errorf("machine %q was resumed before it had drained", name)
		}
		progress(machines[i])
		return false, nil
	})
}

// poll repeats step until it is done, or fails with other than an outage. Steps
// start at least leastPause apart, so a server that answers at once is not flooded.
func (c *Client) poll(ctx context.Context, step func() (done bool, err error)) error {
	var down error
	for pause := leastPause; ; {
		began := time.Now()
		done, err := step()
		_, isOutage := errors.AsType[*outage](err)
		switch {
		case done:
			return err
		case err == nil:
			down, pause = nil, leastPause
		case ctx.Err() != nil:
		case !isOutage:
			return err
		default:
			if down == nil && c.retrying != nil {
				c.retrying(err)
			}
			down, pause = err, min(2*pause, mostPause)
		}
		select {
		case <-ctx.Done():
		case <-time.After(pause - time.Since(began)):
		}
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
	}
}

func hasCode(err error, code api.Code) bool {
	said, ok := errors.AsType[*api.Error](err)
	return ok && said.Code == code
}
