package wasmhost_test

import (
	"context"
	"errors"
	"os"
	"testing"
	"testing/synctest"
	"time"

	"github.com/shamal-stream/shamal/internal/component"
	"github.com/shamal-stream/shamal/wasmhost"
)

func loadWith(t *testing.T, config wasmhost.Config, name string) *wasmhost.Module {
	host := must(wasmhost.NewHost(config))(t)
	t.Cleanup(func() { succeeds(t, host.Close()) })
	return must(host.Load(t.Context(), wasmOf(t, name)))(t)
}

func TestPaceHoldsAGuestAtNoCostInTime(t *testing.T) {
	for _, name := range []string{"misbehaving/spin", "misbehaving/flood-stderr", "puppet"} {
		var pace func()
		definition := define(t, loadWith(t, wasmhost.Config{Pace: func(context.Context) {
			if pace != nil {
				pace()
			}
		}}, name), component.KindBolt, hurried(wasmhost.Options{}))
		synctest.Test(t, func(t *testing.T) {
			ctx, cancel := context.WithCancel(t.Context())
			defer cancel()
			const paces = 20
			began := time.Now()
			pace = func() {
				if time.Sleep(time.Hour); time.Since(began) == paces*time.Hour {
					cancel()
				}
			}
			e := newEngine()
			bolt, err := definition.OpenBolt(ctx, e.task)
			if err == nil {
				defer bolt.Close()
				forEver := batch(1, nil)
				forEver.Source = 1
				err = bolt.Execute(forEver, e)
			}
			if !errors.Is(err, context.Canceled) {
				t.Errorf("%s: want it to run until it is cancelled, got %v", name, err)
			}
		})
	}
}

func TestOpenMountIsAskedEachTime(t *testing.T) {
	var refusal error
	dir := t.TempDir()
	module := loadWith(t, wasmhost.Config{OpenMount: func(name string) (*os.Root, error) {
		if equal(t, name, "granted"); refusal != nil {
			return nil, refusal
		}
		return os.OpenRoot(dir)
	}}, "puppet")
	definition := define(t, module, component.KindBolt, wasmhost.Options{Mounts: map[string]string{"/data": "granted"}})
	succeeds(t, must(definition.OpenBolt(t.Context(), newEngine().task))(t).Close())
	refusal = errors.New("no grant")
	_, err := definition.OpenBolt(t.Context(), newEngine().task)
	fails(t, err, `mounts: "/data": no grant`)
}
