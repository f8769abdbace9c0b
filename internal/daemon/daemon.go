// Package daemon puts a cluster's roles together in one process, and starts and
// stops them in order. It knows nothing of flags or signals.
package daemon

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"path/filepath"
	"time"

	"go.uber.org/zap"
	"golang.org/x/sync/errgroup"

	"github.com/shamal-stream/shamal/internal/blobs"
	"github.com/shamal-stream/shamal/internal/cluster"
	"github.com/shamal-stream/shamal/internal/cluster/etcd"
	"github.com/shamal-stream/shamal/internal/durable"
	"github.com/shamal-stream/shamal/internal/machine"
	"github.com/shamal-stream/shamal/internal/nimbus"
	"github.com/shamal-stream/shamal/internal/vet"
	"github.com/shamal-stream/shamal/internal/wall"
)

// Config has one role or both.
type Config struct {
	Name, DataDir string
	// Etcd is empty to embed a server in DataDir.
	Etcd          []string
	EtcdTLS       *tls.Config
	EtcdPrefix    string
	Blobs         string
	Lease         time.Duration
	SecretKeyFile string
	Vetter        *vet.Vetter
	Log           *zap.Logger

	Nimbus *Nimbus
	// Supervisor needs only the settings that the fields above do not give.
	Supervisor *machine.Config
	// Health, if not nil, tells probes whether the supervisor has joined the cluster.
	Health net.Listener
}

// Run serves until leave ends and the machine's workers have moved or drained.
// The end of abort stops it at once.
func Run(leave, abort context.Context, config Config) error {
	lock, err := durable.Lock(config.DataDir, "stop that one, or use another directory")
	if err != nil {
		return err
	}
	defer lock.Close()
	keys, err := keyring(&config)
	if err != nil {
		return fmt.Errorf("cannot read the key for secrets: %w", err)
	}
	store, closeStore, err := open(leave, &config)
	if err != nil {
		return err
	}
	defer closeStore()
	meter, stopMeter := startMeter(store, &config)
	defer stopMeter()
	var supervisor *machine.Machine
	if config.Supervisor != nil {
		c := *config.Supervisor
		c.Store, c.Name, c.DataDir, c.Lease, c.Vetter, c.Log = store, config.Name, config.DataDir, config.Lease, config.Vetter, config.Log
		c.Keyring, c.Meter = keys, meter
		config.Log.Info("around each worker: " + wall.Describe())
		if supervisor, err = machine.New(c); err != nil {
			return err
		}
		if config.Health != nil {
			defer serveHealth(config.Health, supervisor.Joined())()
		}
	}
	roles, running := errgroup.WithContext(abort)
	// Nimbus outlasts a supervisor beside it, whose workers it drains.
	serving, stopServing := context.WithCancel(running)
	defer stopServing()
	if supervisor == nil {
		defer context.AfterFunc(leave, stopServing)()
	} else {
		roles.Go(func() error {
			defer stopServing()
			return supervisor.Run(running, leave.Done())
		})
	}
	if config.Nimbus != nil {
		roles.Go(func() error {
			if supervisor != nil {
				select {
				case <-supervisor.Joined():
				case <-serving.Done():
				}
			}
			return runNimbus(serving, &config, nimbus.Config{Store: store, Keyring: keys, Meter: meter})
		})
	}
	return roles.Wait()
}

func open(ctx context.Context, config *Config) (store *cluster.Store, closeAll func(), err error) {
	bucket, err := blobs.Open(ctx, config.Blobs)
	if err != nil {
		return nil, nil, fmt.Errorf("--blobs: %w", err)
	}
	probe(ctx, bucket, config.Log)
	if len(config.Etcd) == 0 {
		embedded, err := etcd.Embed(ctx, filepath.Join(config.DataDir, "etcd"), config.Log)
		if err != nil {
			return nil, nil, errors.Join(err, bucket.Close())
		}
		return cluster.New(embedded.Client, config.EtcdPrefix, bucket), func() { embedded.Close(); bucket.Close() }, nil
	}
	client, err := etcd.Connect(config.Etcd, config.EtcdTLS)
	if err != nil {
		return nil, nil, errors.Join(fmt.Errorf("--etcd: %w", err), bucket.Close())
	}
	return cluster.New(client, config.EtcdPrefix, bucket), func() { client.Close(); bucket.Close() }, nil
}

// probe tells of a wrong bucket now, and not at the first dead letter.
func probe(ctx context.Context, bucket *blobs.Store, log *zap.Logger) {
	ctx, cancel := context.WithTimeout(ctx, 5*time.Second)
	defer cancel()
	if reader, err := bucket.Get(ctx, "probe"); err == nil {
		reader.Close()
	} else if !errors.Is(err, fs.ErrNotExist) {
		log.Warn("the blob store does not answer; check --blobs and its credentials", zap.Error(err))
	}
}
