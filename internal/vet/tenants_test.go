package vet

import (
	"context"
	"errors"
	"os"
	"runtime"
	"slices"
	"sync"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/shamal-stream/shamal/internal/control"
	"github.com/shamal-stream/shamal/internal/grant"
)

func TestAMountNeedsAGrant(t *testing.T) {
	v, words, top := newVetter(t, Limits{}), twoBolts(t, "default"), t.TempDir()
	succeeds(t, errors.Join(os.Mkdir(top+"/in", 0o700), os.Mkdir(top+"/out", 0o700), os.Symlink("../out", top+"/in/link")))
	check := func(dir string) error {
		words.Components[1].Mounts = map[string]string{"/data": top + dir}
		_, err := v.Topology(t.Context(), "acme", &grant.Grants{Paths: []string{top + "/in"}}, words, map[string][]byte{key: read(t, guests+"puppet.wasm")})
		return err
	}
	succeeds(t, check("/in"))
	refused(t, check("/out"), `topology.yaml:5: bolt "a"`, "`--allow-path "+top+"/out`")
	refused(t, check("/in/link"), `topology.yaml:5: bolt "a"`, "`--allow-path "+top+"/out`")
}

func TestAChildsTimeIsChargedWhateverItsAnswer(t *testing.T) {
	v := newVetter(t, Limits{})
	var charged []string
	v.OnCPU = func(tenant string, used time.Duration) {
		if used > 0 {
			charged = append(charged, tenant)
		}
	}
	_, err := v.Module(t.Context(), "acme", []byte("text"))
	refused(t, err)
	paying := WithPayer(t.Context(), Payer{Started: func(int) {}, Pay: func(used time.Duration) { v.OnCPU("payer", used) }})
	_, err = v.Topology(paying, "zeta", nil, twoBolts(t, "default"), map[string][]byte{key: read(t, guests+"puppet.wasm")})
	if succeeds(t, err); !slices.Equal(charged, []string{"acme", "zeta", "payer"}) {
		t.Errorf("it charged %v", charged)
	}
}

func TestAChildRunsAtALowPriority(t *testing.T) {
	v := newVetter(t, Limits{})
	q := v.question("acme", nil)
	q.Keys = []string{"sent", "never sent"}
	cmd, stdin, _, err := v.start(t.Context(), q.Wall, t.Output())
	succeeds(t, err)
	defer func() { _, _ = cmd.Process.Kill(), cmd.Wait() }()
	// A module is larger than the pipe, so once it is sent the child has settled in.
	writer := control.NewWriter(stdin)
	succeeds(t, errors.Join(writer.SendJSON(kindQuestion, q), writer.Send(control.KindModule, make([]byte, 1<<20))))
	// This is the priority of its most favoured thread.
	nice, err := syscall.Getpriority(syscall.PRIO_PGRP, cmd.Process.Pid)
	if runtime.GOOS == "linux" {
		nice = 20 - nice
	}
	if err != nil || nice < 5 {
		t.Errorf("its niceness is %d: %v", nice, err)
	}
}

func TestTenantsTakeTurns(t *testing.T) {
	want := []string{"hog", "a", "b", "hog", "hog"}
	for _, atOnce := range []int{1, 2, 8} {
		synctest.Test(t, func(t *testing.T) {
			turns := newTurns(atOnce)
			var mu sync.Mutex
			var began []string
			var checks sync.WaitGroup
			for _, tenant := range []string{"hog", "hog", "hog", "a", "b"} {
				checks.Go(func() {
					_ = turns.take(t.Context(), tenant, func() error {
						mu.Lock()
						began = append(began, tenant)
						mu.Unlock()
						time.Sleep(time.Minute)
						return nil
					})
				})
				time.Sleep(time.Second)
			}
			impatient, cancel := context.WithTimeout(t.Context(), time.Second)
			defer cancel()
			if err := turns.take(impatient, "hog", func() error { return nil }); !errors.Is(err, context.DeadlineExceeded) {
				t.Errorf("got %v", err)
			}
			if checks.Wait(); !slices.Equal(began, want) || len(turns.tenants) > 0 {
				t.Errorf("%d at once: they began as %v, and left %v", atOnce, began, turns.tenants)
			}
		})
	}
}
