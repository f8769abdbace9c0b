package wasmhost

import (
	"context"
	"crypto/sha256"
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/shamal-stream/shamal/internal/component"
	"github.com/shamal-stream/shamal/wasmhost/internal/wasi"
)

type simulationKey struct{}

type simulation struct {
	now  func() time.Time
	seed uint64
}

// Simulate makes the instances that are opened with the returned context
// repeatable, for tests. Their wall and monotonic clocks follow now, which must
// be safe for concurrent use and never go back. Their random bytes depend only
// on seed, the component's name and the task's index. A sleep returns at once,
// puts that instance's clocks ahead, and counts in full against Options.Timeout,
// which otherwise runs on real time.
func Simulate(ctx context.Context, now func() time.Time, seed uint64) context.Context {
	return context.WithValue(ctx, simulationKey{}, simulation{now, seed})
}

func simulated(ctx context.Context, config wasi.Config, task component.Task) wasi.Config {
	if s, ok := ctx.Value(simulationKey{}).(simulation); ok {
		// Users' tests hold values that come from these bytes, so this must never change.
		key := sha256.Sum256(fmt.Appendf(nil, "%d %s %d", s.seed, task.Component, task.Index))
		config.Now, config.Random = s.now, rand.NewChaCha8(key)
	}
	return config
}

func wallClock(ctx context.Context) time.Time {
	if s, ok := ctx.Value(simulationKey{}).(simulation); ok {
		return s.now()
	}
	return time.Now()
}

// Skip charges the guest for a sleep, and does not wait.
func (in *instance) Skip(d time.Duration) {
	in.watch.readPosition()
	in.watch.start()
	in.watch.since = in.watch.since.Add(-min(d, in.watch.timeout))
	in.Check()
}
