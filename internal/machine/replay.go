package machine

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/shamal-stream/shamal/engine"
	"github.com/shamal-stream/shamal/internal/cluster"
	"github.com/shamal-stream/shamal/internal/deadletter"
	"github.com/shamal-stream/shamal/internal/supervisor"
	"github.com/shamal-stream/shamal/internal/wait"
)

// finishWait is how long a topology whose spout has ended gets to finish. If it
// does, the leader gives the replay to a run of its own.
const finishWait = 5 * time.Second

// replayer sends the dead letters of a share's tasks again, one order at a time.
type replayer struct {
	archive *deadletter.Archive
	group   *supervisor.Group
	// id is the order's that result will answer.
	id      string
	result  chan deadletter.Replayed
	cancel  context.CancelFunc
	running sync.WaitGroup
}

func newReplayer(s *share, group *supervisor.Group) *replayer {
	return &replayer{archive: s.machine.config.Store.DeadLetters(s.key.Key), group: group, cancel: func() {}}
}

// follow makes order, which may be nil, the one that is being carried out.
func (r *replayer) follow(ctx context.Context, order *cluster.Replay) {
	if order != nil && order.ID == r.id {
		return
	}
	if r.stop(); order == nil {
		return
	}
	ctx, r.cancel = context.WithCancel(ctx)
	result := make(chan deadletter.Replayed, 1)
	r.id, r.result = order.ID, result
	r.running.Go(func() {
		replayed, err := r.archive.Replay(ctx, order.Filter, r.group)
		if errors.Is(err, engine.ErrEnded) {
			wait.For(ctx, finishWait)
			err = fmt.Errorf("%w; deploy the topology again with --inactive, replay, and then activate it", err)
		}
		if err != nil {
			replayed.Error = err.Error()
		}
		if replayed.Error = clip(replayed.Error); ctx.Err() == nil {
			result <- replayed
		}
	})
}

func (r *replayer) stop() {
	r.cancel()
	r.running.Wait()
	r.id, r.result = "", nil
}
