package leader

import (
	"context"
	"time"

	"go.uber.org/zap"

	"github.com/shamal-stream/shamal/internal/cluster"
)

const archivePeriod = 2 * time.Minute

// keepArchiving moves usage and audit entries out of etcd, an hour's at a time.
func keepArchiving(ctx context.Context, store *cluster.Store, log *zap.Logger) {
	for {
		select {
		case <-time.After(archivePeriod):
		case <-ctx.Done():
			return
		}
		if err := store.Archive(ctx, time.Now().Add(-archivePeriod).Truncate(time.Hour)); err != nil && ctx.Err() == nil {
			log.Warn("usage and the audit log are gathering in etcd", zap.Error(err))
		}
	}
}
