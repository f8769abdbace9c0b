package supervisor

import (
	"context"
	"fmt"
	"sync"
	"testing"
	"time"

	"github.com/shamal-stream/shamal/internal/control"
)

func awaitThat(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !holds(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("still waiting until " + what)
		}
	}
}

// A port that nobody accepts on is to a worker what a firewall is.
func TestAShareHasNotOpenedUntilItsWorkersReachTheOthers(t *testing.T) {
	t.Parallel()
	whole, _ := newGroup(t, "as-worker")
	whole.closeListeners()
	var running sync.WaitGroup
	defer running.Wait()
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	var shares []*Group
	peers := control.Peers{Secret: whole.peers.Secret, Epoch: 1}
	for index := range 2 {
		config := whole.config
		config.Share = &Share{Workers: []int{index}, Host: "127.0.0.1"}
		g, err := New(config)
		if err != nil {
			t.Fatal(err)
		}
		shares, peers.Addresses = append(shares, g), append(peers.Addresses, fmt.Sprint("127.0.0.1:", g.Ports()[0]))
		running.Go(func() { _ = g.Run(ctx) }) // It ends with ctx.
	}
	shares[0].Start(peers)
	awaitThat(t, "its own tasks have opened", func() bool { return shares[0].slots[0].snapshot().status.Opened })
	if shares[0].Stage().Opened {
		t.Error("it has opened with no connection to the other worker")
	}
	shares[1].Start(peers)
	awaitThat(t, "both have opened", func() bool { return shares[0].Stage().Opened && shares[1].Stage().Opened })
}
