package etcd

import (
	"context"
	"errors"
	"fmt"

	clientv3 "go.etcd.io/etcd/client/v3"
	"go.etcd.io/etcd/server/v3/embed"
	"go.etcd.io/etcd/server/v3/etcdserver/api/v3client"
	"go.uber.org/zap"
	"go.uber.org/zap/zapcore"
)

// Embedded is a server of one member that listens on nothing. Only its Client reaches it.
type Embedded struct {
	Client *clientv3.Client
	server *embed.Etcd
	quiet  zap.AtomicLevel
}

// Embed starts a server on dir, which no other process may be using.
func Embed(ctx context.Context, dir string, log *zap.Logger) (*Embedded, error) {
	e := &Embedded{quiet: zap.NewAtomicLevelAt(zapcore.ErrorLevel)}
	config := embed.NewConfig()
	config.Dir = dir
	config.ListenClientUrls, config.AdvertiseClientUrls, config.ListenPeerUrls = nil, nil, nil
	config.ZapLoggerBuilder = embed.NewZapLoggerBuilder(log.With(zap.String("component", "etcd")).WithOptions(zap.IncreaseLevel(e.quiet)))
	// Cursors are written for ever, and would otherwise fill the database.
	config.AutoCompactionMode, config.AutoCompactionRetention = embed.CompactorModePeriodic, "1m"
	var err error
	if e.server, err = embed.StartEtcd(config); err != nil {
		return nil, fmt.Errorf("cannot open the database in %s: %w", dir, err)
	}
	e.Client = v3client.New(e.server.Server)
	select {
	case <-e.server.Server.ReadyNotify():
		err = e.revokeLeases(ctx)
	case <-e.server.Server.StopNotify():
		err = errors.New("it stopped as it started")
	case <-ctx.Done():
		err = context.Cause(ctx)
	}
	if err != nil {
		e.Close()
		return nil, fmt.Errorf("cannot open the database in %s: %w", dir, err)
	}
	return e, nil
}

// revokeLeases saves waiting for those of the last process, which must be dead.
func (e *Embedded) revokeLeases(ctx context.Context) error {
	// A linearizable read waits until the log, with its last leases, has been applied.
	if _, err := e.Client.Get(ctx, "any"); err != nil {
		return err
	}
	held, err := e.Client.Leases(ctx)
	for i := 0; err == nil && i < len(held.Leases); i++ {
		_, err = e.Client.Revoke(ctx, held.Leases[i].ID)
	}
	return err
}

// Close stops the client and the server.
func (e *Embedded) Close() {
	e.quiet.SetLevel(zapcore.FatalLevel) // It reports its own shutdown as errors.
	_ = e.Client.Close()                 // A client with no connection returns its context's error.
	e.server.Close()
}
