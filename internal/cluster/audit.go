package cluster

import (
	"context"
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/shamal-stream/shamal/internal/api"
)

type auditKey struct{}

// WithAudit returns a context whose writes each store entry too, as it then
// stands and in the same transaction, so that no change goes unrecorded.
func WithAudit(ctx context.Context, entry *api.AuditEntry) context.Context {
	return context.WithValue(ctx, auditKey{}, entry)
}

func withoutAudit(ctx context.Context) context.Context { return WithAudit(ctx, nil) }

// AuditOf is the entry that a context's writes store, for the caller to add to, or nil.
func AuditOf(ctx context.Context) *api.AuditEntry {
	entry, _ := ctx.Value(auditKey{}).(*api.AuditEntry)
	return entry
}

func (s *Store) audited(ctx context.Context, operations []clientv3.Op) []clientv3.Op {
	entry := AuditOf(ctx)
	if entry == nil {
		return operations
	}
	entry.Time = time.Now().UTC()
	entry.ID = journalID(entry.Time, NewID()[:8])
	return append(operations, clientv3.OpPut(s.journalKey(journal{"audit", entry.Tenant}, entry.ID), encode(entry)))
}

// Record stores a context's entry alone, ahead of a change that is not made in etcd.
func (s *Store) Record(ctx context.Context) error {
	_, err := s.write(ctx, nil)
	return err
}

// Audit returns up to limit entries from a stretch of time, that follow the one whose id is after.
func (s *Store) Audit(ctx context.Context, tenant string, from, to time.Time, after string, limit int) ([]api.AuditEntry, error) {
	entries := []api.AuditEntry{}
	first, end := journalID(from, ""), journalID(to, "")
	if first = max(first, after+"\x00"); first >= end || len(first) < idDay {
		return entries, nil
	}
	err := scan(ctx, s, journal{"audit", tenant}, first, end, func(entry *api.AuditEntry) bool {
		entries = append(entries, *entry)
		return len(entries) < limit
	})
	return entries, err
}
