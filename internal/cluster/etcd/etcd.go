// Package etcd gives a client of an etcd cluster, or of a server in this
// process. It knows nothing of what is stored.
package etcd

import (
	"crypto/tls"
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"
	"go.uber.org/zap"
	"google.golang.org/grpc"
	"google.golang.org/grpc/backoff"
)

// Connect returns at once, and finds the members when it is first used. With no
// TLS settings, https endpoints are checked against the system's authorities.
func Connect(endpoints []string, settings *tls.Config) (*clientv3.Client, error) {
	client, err := clientv3.New(clientv3.Config{
		Endpoints: endpoints, TLS: settings,
		// Callers report failures, in their own words and less often.
		Logger: zap.NewNop(),
		// gRPC pings no more often than this.
		DialKeepAliveTime: 10 * time.Second, DialKeepAliveTimeout: 3 * time.Second,
		// gRPC's own back-off grows to two minutes, which a healed partition would have to wait out.
		DialOptions: []grpc.DialOption{grpc.WithConnectParams(grpc.ConnectParams{
			Backoff:           backoff.Config{BaseDelay: 100 * time.Millisecond, Multiplier: 1.6, Jitter: 0.2, MaxDelay: time.Second},
			MinConnectTimeout: 3 * time.Second,
		})},
	})
	if err == nil {
		client.Lease = renewer{client.Lease}
	}
	return client, err
}
