package engine

import (
	"sync"
	"sync/atomic"
)

// readiness tracks which workers are connected and have opened all their tasks.
// Only while they all have can a death be put down to a message: a worker that
// dies of opening would otherwise have each one blamed in turn.
type readiness struct {
	worker *Worker
	// unready counts the workers, this one included, that are not in ready.
	unready atomic.Int32
	// joined says that unready has been 0.
	joined atomic.Bool

	mu    sync.Mutex
	ready []bool
	// opening counts the local executors that are still opening their tasks.
	opening int
}

func newReadiness(w *Worker) *readiness {
	r := &readiness{worker: w, ready: make([]bool, w.topology.Workers), opening: len(w.spoutExecutors) + len(w.boltExecutors)}
	r.unready.Store(int32(len(r.ready)))
	r.set(w.index, r.opening == 0)
	return r
}

func (r *readiness) all() bool { return r.unready.Load() == 0 }

func (r *readiness) has(worker int) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.ready[worker]
}

func (r *readiness) set(worker int, ready bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.ready[worker] == ready {
		return
	}
	r.ready[worker] = ready
	r.worker.eachShard((*shard).noteLinkChange)
	if !ready {
		r.unready.Add(1)
	} else if r.unready.Add(-1) == 0 {
		r.worker.eachShard((*shard).wakeSources)
		r.joined.Store(true)
		r.worker.changed.raise()
	}
}

func (r *readiness) executorOpened() {
	r.mu.Lock()
	r.opening--
	last := r.opening == 0
	r.mu.Unlock()
	if !last {
		return
	}
	r.set(r.worker.index, true)
	r.worker.changed.raise()
	for peer := range r.ready {
		r.tell(peer)
	}
}

// tell lets a peer know, if this worker is ready.
func (r *readiness) tell(peer int) {
	if r.has(r.worker.index) && peer != r.worker.index {
		r.worker.links().Control(peer, []byte{readyFrame})
	}
}
