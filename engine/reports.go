package engine

import (
	"github.com/shamal-stream/shamal/internal/component"
	"github.com/shamal-stream/shamal/internal/measure"
)

// failure is why a flight ended.
type failure struct {
	cause component.Cause
	// shared says that the failed tuple had other roots, any of which may be to blame.
	shared bool
	// by is nil when no component is to blame.
	by     *node
	task   int
	reason string
}

const maxReasonSize = 2 << 10

func clipReason(reason string) string { return measure.Clip(reason, maxReasonSize) }

type rootFailure struct {
	root uint64
	failure
}

// report is the news for one shard, or for one other worker.
type report struct {
	failures []rootFailure
	acks     []edge
	renewals []uint64
	listed   bool
}

// reports gathers one goroutine's news of trees, by where their ledgers are.
type reports struct {
	worker *Worker
	// byLedger is indexed like Worker.ledgerOf.
	byLedger []report
	filled   []int
	frame    []byte
	shedding shedding
}

func newReports(w *Worker) *reports {
	return &reports{worker: w, byLedger: make([]report, w.topology.Workers+len(w.shards))}
}

func (r *reports) about(root uint64) *report {
	ledger := r.worker.ledgerOf[ownerOf(root)]
	to := &r.byLedger[ledger]
	if !to.listed {
		to.listed = true
		r.filled = append(r.filled, ledger)
	}
	return to
}

// ack merges with the ack before it where it can, since a root's tuples travel together.
func (r *reports) ack(root, edges uint64) {
	to := r.about(root)
	if last := len(to.acks) - 1; last >= 0 && to.acks[last].root == root {
		to.acks[last].id ^= edges
		return
	}
	to.acks = append(to.acks, edge{root, edges})
}

func (r *reports) fail(root uint64, f failure) {
	to := r.about(root)
	if last := len(to.failures) - 1; last < 0 || to.failures[last].root != root {
		to.failures = append(to.failures, rootFailure{root, f})
	}
}

func (r *reports) renew(root uint64) {
	to := r.about(root)
	if last := len(to.renewals) - 1; last < 0 || to.renewals[last] != root {
		to.renewals = append(to.renewals, root)
	}
}

// flush never waits for credit.
func (r *reports) flush() {
	for _, ledger := range r.filled {
		news := &r.byLedger[ledger]
		if shard := ledger - r.worker.topology.Workers; shard >= 0 {
			r.worker.shards[shard].apply(news, &r.worker.ackerWait)
		} else {
			r.frame = r.worker.sendReport(ledger, news, r.frame)
		}
		clear(news.failures)
		*news = report{failures: news.failures[:0], acks: news.acks[:0], renewals: news.renewals[:0]}
	}
	if r.filled = r.filled[:0]; r.shedding.due(r.worker) {
		r.shed()
	}
}
