package daemon

import (
	"context"
	"crypto/tls"
	"net"
	"net/http"
	"sync"
	"time"

	"go.uber.org/zap"

	"github.com/shamal-stream/shamal/internal/leader"
	"github.com/shamal-stream/shamal/internal/nimbus"
	"github.com/shamal-stream/shamal/internal/ui"
)

// Nimbus is the role that serves the API and stands for election.
type Nimbus struct {
	Listener net.Listener
	// TLS is nil to serve in the clear.
	TLS            *tls.Config
	AdminTokenFile string
	MaxModuleSize  int64
}

// shutdownGrace is how long requests under way may go on.
const shutdownGrace = 5 * time.Second

func runNimbus(ctx context.Context, config *Config, api nimbus.Config) error {
	store := api.Store
	if err := ensureAdminToken(ctx, config, store); err != nil || ctx.Err() != nil {
		return err
	}
	var leading sync.WaitGroup
	defer leading.Wait()
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	autoscale := func(term context.Context) { nimbus.Autoscale(term, nimbus.Config{Store: store, Log: config.Log}) }
	leading.Go(func() { leader.Run(ctx, store, config.Name, config.Lease, config.Log, autoscale) })

	role := config.Nimbus
	api.Vetter, api.MaxModuleSize, api.SpoolDir, api.Closing, api.Log = config.Vetter, role.MaxModuleSize, config.DataDir, ctx.Done(), config.Log
	strangers, _ := zap.NewStdLogAt(config.Log, zap.DebugLevel) // It fails only for a level that does not exist.
	server := &http.Server{
		Handler:   ui.Before(nimbus.Handler(api)),
		TLSConfig: role.TLS, ErrorLog: strangers,
		// ReadTimeout is for bodies that nobody reads. The routes that read one set their own.
		ReadHeaderTimeout: 10 * time.Second, ReadTimeout: time.Minute, IdleTimeout: 2 * time.Minute, MaxHeaderBytes: 128 << 10,
	}
	scheme, serve := "http", func() error { return server.Serve(role.Listener) }
	if role.TLS != nil {
		scheme, serve = "https", func() error { return server.ServeTLS(role.Listener, "", "") }
	}
	ended := make(chan error, 1)
	go func() { ended <- serve() }()
	config.Log.Info("listening on " + scheme + "://" + role.Listener.Addr().String())
	select {
	case err := <-ended:
		return err
	case <-ctx.Done():
	}
	grace, cancel := context.WithTimeout(context.Background(), shutdownGrace)
	defer cancel()
	if server.Shutdown(grace) != nil {
		server.Close()
	}
	<-ended
	return nil
}
