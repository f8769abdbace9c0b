package etcd

import (
	"context"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	clientv3 "go.etcd.io/etcd/client/v3"
)

// members answers the calls that answer allows, numbered from 1, and leaves the rest hanging.
type members struct {
	clientv3.Lease
	calls  atomic.Int64
	answer func(call int64) (bool, error)
}

func (m *members) KeepAliveOnce(ctx context.Context, id clientv3.LeaseID) (*clientv3.LeaseKeepAliveResponse, error) {
	if answers, err := m.answer(m.calls.Add(1)); answers {
		return &clientv3.LeaseKeepAliveResponse{ID: id, TTL: 6}, err
	}
	<-ctx.Done()
	return nil, ctx.Err()
}

func TestLeaseLastsAsLongAsSomeMemberRenewsIt(t *testing.T) {
	for name, c := range map[string]struct {
		answer func(call int64) (bool, error)
		lasts  time.Duration
	}{
		"one member in three answers": {func(call int64) (bool, error) { return call%3 == 0, nil }, time.Minute},
		"all go silent":               {func(call int64) (bool, error) { return call == 1, nil }, 6 * time.Second},
		"none ever answers":           {func(int64) (bool, error) { return false, nil }, firstRenewalLimit},
		"it has expired":              {func(int64) (bool, error) { return true, rpctypes.ErrLeaseNotFound }, 0},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
				defer cancel()
				began := time.Now()
				renewals, err := renewer{&members{answer: c.answer}}.KeepAlive(ctx, 1)
				if err != nil {
					t.Fatal(err)
				}
				for open := true; open; {
					_, open = <-renewals
				}
				if lasted := time.Since(began); lasted != c.lasts {
					t.Errorf("it lasted %s, want %s", lasted, c.lasts)
				}
			})
		})
	}
}
