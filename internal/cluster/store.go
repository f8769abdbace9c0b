// Package cluster is what nimbus and the supervisors share: versioned records
// in etcd, and their bulk in a blob store. It decides nothing.
//
// The keys, under a prefix:
//
//	live/topologies/TENANT/NAME            Topology
//	live/reports/TENANT/NAME/RUN/MACHINE   Report, on the machine's lease
//	live/machines/MACHINE                  Machine, on its lease
//	live/drains/MACHINE                    that it is drained for maintenance
//	live/tenants/TENANT                    Tenant
//	owned/TOPOLOGY-ID/versions/NUMBER      Version
//	owned/TOPOLOGY-ID/cursors/SPOUT/TASK   Cursor
//	owned/TOPOLOGY-ID/state/EPOCH-WORKER   checkpoint.Manifest
//	owned/TOPOLOGY-ID/fence                the run that may write cursors and state
//	modules/TENANT/NAME                    Module
//	secrets/TENANT/NAME                    Secret
//	journal/audit|usage/TENANT/ID          api.AuditEntry or Reading, until it is archived
//	tokens/HASH, admin                     Token, and the hash of the operator's
//	hold                                   until when no checkpoint may be deleted
//	leader/LEASE                           the election
package cluster

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	clientv3 "go.etcd.io/etcd/client/v3"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/shamal-stream/shamal/internal/api"
	"github.com/shamal-stream/shamal/internal/blobs"
	"github.com/shamal-stream/shamal/internal/deadletter"
)

// callLimit bounds each request to etcd, whose client would wait for ever.
const callLimit = 3 * time.Second

var (
	// ErrUnavailable is wrapped by the errors of etcd and of the blob store. A write may have happened all the same.
	ErrUnavailable = errors.New("is unavailable")
	// ErrTooLarge is for a write that etcd will never take.
	ErrTooLarge = errors.New("it is larger than etcd takes in one request")
	// ErrStale is for a write whose conditions no longer hold.
	ErrStale = errors.New("it has changed since it was read")
)

// Store is a cluster's records and blobs. Several goroutines may use it.
type Store struct {
	etcd   *clientv3.Client
	prefix string
	blobs  *blobs.Store
}

// New keeps its keys under prefix. The caller closes both clients.
func New(etcd *clientv3.Client, prefix string, blobs *blobs.Store) *Store {
	return &Store{etcd, strings.TrimSuffix(prefix, "/") + "/", blobs}
}

// key joins names, which hold no slash. A last part of "" makes it a prefix.
func (s *Store) key(parts ...string) string { return s.prefix + strings.Join(parts, "/") }

// Ping says whether etcd has a quorum.
func (s *Store) Ping(ctx context.Context) error {
	_, err := s.read(ctx, s.key("admin"), clientv3.WithCountOnly())
	return err
}

// Filter chooses dead letters.
type Filter = deadletter.Filter

// DeadLetters are kept by name, and so outlive a kill.
func (s *Store) DeadLetters(k Key) *deadletter.Archive {
	return deadletter.InBlobs(s.blobs, "tenants/"+k.Tenant+"/dead-letters/"+k.Name+"/", k.Name)
}

func etcdError(err error) error {
	switch {
	case err == nil:
		return nil
	case errors.Is(err, rpctypes.ErrRequestTooLarge), status.Code(err) == codes.ResourceExhausted && strings.Contains(err.Error(), "larger than max"):
		return ErrTooLarge
	case errors.Is(err, context.DeadlineExceeded):
		return fmt.Errorf("etcd %w: no answer within %s; check that most of its members are up and can be reached", ErrUnavailable, callLimit)
	}
	return fmt.Errorf("etcd %w: %w", ErrUnavailable, err)
}

func (s *Store) read(ctx context.Context, key string, options ...clientv3.OpOption) (*clientv3.GetResponse, error) {
	ctx, cancel := context.WithTimeout(ctx, callLimit)
	defer cancel()
	response, err := s.etcd.Get(ctx, key, options...)
	return response, etcdError(err)
}

// write returns the revision after it, or ErrStale if a condition fails.
func (s *Store) write(ctx context.Context, conditions []clientv3.Cmp, operations ...clientv3.Op) (int64, error) {
	ctx, cancel := context.WithTimeout(ctx, callLimit)
	defer cancel()
	var findToken []clientv3.Op
	if key, ok := ctx.Value(bearerKey{}).(string); ok {
		conditions = append(slices.Clip(conditions), clientv3.Compare(clientv3.Version(key), ">", 0))
		findToken = append(findToken, clientv3.OpGet(key, clientv3.WithCountOnly()))
	}
	response, err := s.etcd.Txn(ctx).If(conditions...).Then(s.audited(ctx, operations)...).Else(findToken...).Commit()
	switch {
	case err != nil:
		return 0, etcdError(err)
	case !response.Succeeded && findToken != nil && response.Responses[0].GetResponseRange().Count == 0:
		return 0, api.Errorf(api.Unauthenticated, "the token was revoked during the request, which changed nothing")
	case !response.Succeeded:
		return 0, ErrStale
	}
	return response.Header.Revision, nil
}

// unchanged holds while a key is as it was read. Revision 0 means absent.
func unchanged(key string, revision int64) clientv3.Cmp {
	return clientv3.Compare(clientv3.ModRevision(key), "=", revision)
}

// get returns nil for a key that is absent.
func get[T any](ctx context.Context, s *Store, key string) (record *T, revision int64, err error) {
	response, err := s.read(ctx, key)
	if err != nil || len(response.Kvs) == 0 {
		return nil, 0, err
	}
	record, err = decode[T](response.Kvs[0].Key, response.Kvs[0].Value)
	return record, response.Kvs[0].ModRevision, err
}

// list returns records in the order of their keys, and the revision that they were read at.
func list[T any](ctx context.Context, s *Store, prefix string) (records []*T, revision int64, err error) {
	response, err := s.read(ctx, prefix, clientv3.WithPrefix())
	if err != nil {
		return nil, 0, err
	}
	for _, kv := range response.Kvs {
		record, err := decode[T](kv.Key, kv.Value)
		if err != nil {
			return nil, 0, err
		}
		records = append(records, record)
	}
	return records, response.Header.Revision, nil
}

// untilFresh repeats a read and a write for as long as another writer comes between them.
func untilFresh(attempt func() error) error {
	for {
		if err := attempt(); !errors.Is(err, ErrStale) {
			return err
		}
	}
}
