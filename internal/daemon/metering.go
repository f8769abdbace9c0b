package daemon

import (
	"context"
	"time"

	"go.uber.org/zap"

	"github.com/shamal-stream/shamal/internal/api"
	"github.com/shamal-stream/shamal/internal/cluster"
)

// flushPeriod bounds the usage that is lost with a machine.
const flushPeriod = 5 * time.Second

// startMeter counts the checking of modules too. stop stores what is left.
func startMeter(store *cluster.Store, config *Config) (meter *cluster.Meter, stop func()) {
	meter = store.NewMeter()
	config.Vetter.OnCPU = func(tenant string, used time.Duration) {
		meter.Add(tenant, api.Consumption{CPUSeconds: used.Seconds()})
	}
	quit, ended := make(chan struct{}), make(chan struct{})
	go func() {
		defer close(ended)
		for {
			select {
			case <-time.After(flushPeriod):
				_ = meter.Flush(context.Background()) // Others tell of etcd's absence, and nothing is lost by waiting.
			case <-quit:
				return
			}
		}
	}()
	return meter, func() {
		close(quit)
		<-ended
		if err := meter.Flush(context.Background()); err != nil {
			config.Log.Warn("the latest usage is lost", zap.Error(err))
		}
	}
}
