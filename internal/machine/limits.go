package machine

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"sync"
	"sync/atomic"
	"time"

	"go.uber.org/zap"
	"golang.org/x/time/rate"

	"github.com/shamal-stream/shamal/engine"
	"github.com/shamal-stream/shamal/internal/cluster"
)

// lineOverhead is about what the log adds to each line.
const lineOverhead = 64

// rationedLog drops the lines that are past a tenant's rate, and says so.
type rationedLog struct {
	to      io.Writer
	rate    *rate.Limiter
	log     *zap.Logger
	dropped atomic.Int64
	notices rate.Sometimes
}

func (s *share) rationed(stream string) io.Writer {
	return &rationedLog{to: s.book.Writer(stream), rate: s.tenant.logRate, log: s.log, notices: rate.Sometimes{Interval: 5 * time.Second}}
}

func (r *rationedLog) Write(p []byte) (int, error) {
	if r.rate.Limit() == rate.Inf {
		return r.to.Write(p)
	}
	var kept []byte
	now := time.Now()
	for line := range bytes.Lines(p) {
		if r.rate.AllowN(now, min(len(line)+lineOverhead, leastLogBurst)) {
			kept = append(kept, line...)
		} else {
			r.dropped.Add(1)
		}
	}
	_, err := r.to.Write(kept)
	if r.dropped.Load() > 0 {
		r.notices.Do(func() {
			r.log.Warn(fmt.Sprintf("dropping lines past the tenant's quota of log (--log-rate): %d since the last such notice", r.dropped.Swap(0)))
		})
	}
	return len(p), err
}

// storage is what a tenant stores, as last measured, and what this machine has added since.
type storage struct {
	mu       sync.Mutex
	bytes    int64
	measured time.Time
}

const (
	// remeasure is how soon a purge, or another machine's letters, are noticed.
	remeasure = 5 * time.Second
	// letterOverhead is about what a dead letter takes besides its message and error.
	letterOverhead = 300
)

// rationedLetters refuses dead letters past a tenant's quota. Their messages
// then stay pending, and in the end hold the spouts back.
type rationedLetters struct{ share *share }

func (r rationedLetters) Store(ctx context.Context, letters []engine.DeadLetter) error {
	s := r.share
	store := s.machine.config.Store
	if quota := s.tenant.record.Load().Quota.Stored; quota > 0 {
		var size int64
		for _, letter := range letters {
			// A message is kept twice, as text and in base64.
			size += int64((len(letter.Tuple)+len(letter.Raw))*7/3 + len(letter.Error) + letterOverhead)
		}
		if err := s.tenant.storage.claim(ctx, store, s.key.Tenant, "they", size, size, quota); err != nil {
			return err
		}
	}
	return store.DeadLetters(s.key.Key).Store(ctx, letters)
}

// rationedState does the same for checkpoints. Most of one replaces what is
// stored, so it is not counted until the next measurement.
type rationedState struct {
	*cluster.RunState
	share *share
}

func (r rationedState) Epoch() uint64 { return r.share.orders.Load().Epoch }

func (r rationedState) Admit(ctx context.Context, size int64) error {
	s := r.share
	if quota := s.tenant.record.Load().Quota.Stored; quota > 0 {
		return s.tenant.storage.claim(ctx, s.machine.config.Store, s.key.Tenant, "a checkpoint", size, 0, quota)
	}
	return nil
}

func (s *storage) claim(ctx context.Context, store *cluster.Store, tenant, what string, size, growth, quota int64) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if time.Since(s.measured) > remeasure {
		bytes, err := store.StoredBytes(ctx, tenant)
		if err != nil {
			return err
		}
		s.bytes, s.measured = bytes, time.Now()
	}
	// One batch may overdraw, or a large one could never be stored.
	if s.bytes >= quota {
		return cluster.OverStorage(tenant, what, size, s.bytes, quota)
	}
	s.bytes += growth
	return nil
}
