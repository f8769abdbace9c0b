//go:build linux

package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/shamal-stream/shamal/test/chaos/rig"
)

// deploy waits for every machine, since one that joined later would get no worker, and its faults would hit nothing.
func (t *trial) deploy(ctx context.Context) error {
	for start := time.Now(); ; rig.Sleep(ctx, askPeriod) {
		listing, err := t.ask(ctx, "machine", "list", "--json")
		if err != nil {
			return err
		}
		var machines []struct{ State string }
		if err := json.Unmarshal(listing, &machines); err != nil {
			return fmt.Errorf("the list of machines: %w", err)
		}
		ready := 0
		for _, m := range machines {
			if m.State == "ready" {
				ready++
			}
		}
		if ready == len(t.cluster.Machines) {
			return t.insist(ctx, "deploy")
		} else if time.Since(start) > t.patience {
			return fmt.Errorf("not every machine has joined: %s", listing)
		}
	}
}

// proveRelays shows that the workers' tuples pass the links, or no cut, delay or reset would test them.
func (t *trial) proveRelays(ctx context.Context) error {
	// So many cannot all stay within one worker.
	const messages = 50
	for _, m := range t.cluster.Machines {
		defer m.Inbound.Cut()()
	}
	before, _ := t.flow.position()
	for fed := before; fed < before+messages && rig.Sleep(ctx, pollPeriod); {
		fed, _ = t.flow.position()
	}
	rig.Sleep(ctx, time.Second)
	if _, below := t.flow.position(); below >= before+messages {
		return errors.New("messages reach the sink with every link cut, so the workers' connections bypass the relays")
	}
	return nil
}
