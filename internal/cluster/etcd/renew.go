package etcd

import (
	"context"
	"errors"
	"sync"
	"time"

	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	clientv3 "go.etcd.io/etcd/client/v3"
)

const (
	// firstRenewalLimit stands for a lease's length until a renewal has told it.
	firstRenewalLimit = 5 * time.Second
	// askAgainAfter is how long a renewal goes unanswered before the next member is asked as well.
	askAgainAfter = 200 * time.Millisecond
	answerLimit   = 3 * time.Second
)

// renewer keeps leases alive through whichever member answers. etcd's client
// stays with one member, and takes longer than a lease to notice that it has
// gone silent, so one member's loss would cost healthy machines their workers.
type renewer struct{ clientv3.Lease }

// KeepAlive closes the channel when ctx ends, or the lease can no longer be counted on.
func (r renewer) KeepAlive(ctx context.Context, id clientv3.LeaseID) (<-chan *clientv3.LeaseKeepAliveResponse, error) {
	renewals := make(chan *clientv3.LeaseKeepAliveResponse, 1)
	go func() {
		defer close(renewals)
		for left := firstRenewalLimit; ; {
			renewal := r.renew(ctx, id, left)
			if renewal == nil {
				return
			}
			select {
			case renewals <- renewal:
			default:
			}
			length := time.Duration(renewal.TTL) * time.Second
			select {
			case <-time.After(length / 3):
				left = length - length/3
			case <-ctx.Done():
				return
			}
		}
	}()
	return renewals, nil
}

// renew returns nil if the lease is gone, or if no member answers within limit.
func (r renewer) renew(ctx context.Context, id clientv3.LeaseID, limit time.Duration) *clientv3.LeaseKeepAliveResponse {
	var asking sync.WaitGroup
	defer asking.Wait()
	ctx, stop := context.WithTimeout(ctx, limit)
	defer stop()
	answers := make(chan *clientv3.LeaseKeepAliveResponse)
	for {
		// Each call goes to the next member in turn.
		asking.Go(func() {
			call, cancel := context.WithTimeout(ctx, answerLimit)
			defer cancel()
			if renewal, err := r.KeepAliveOnce(call, id); errors.Is(err, rpctypes.ErrLeaseNotFound) {
				stop()
			} else if err == nil {
				select {
				case answers <- renewal:
				case <-ctx.Done():
				}
			}
		})
		select {
		case renewal := <-answers:
			return renewal
		case <-time.After(askAgainAfter):
		case <-ctx.Done():
			return nil
		}
	}
}
