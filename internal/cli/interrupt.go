package cli

import (
	"context"
	"errors"
	"os"
	"os/signal"
	"syscall"
)

var (
	errInterrupted      = errors.New("interrupted")
	errInterruptedTwice = errors.New("interrupted again, so the drain was cut short")
)

// interrupts turns Ctrl-C and SIGTERM into the ends of two contexts. A third
// has its usual effect, for when even stopping is stuck.
type interrupts struct {
	first, second context.Context
	stop          func()
}

func watchInterrupts() *interrupts {
	// With a handler, a write to a closed stderr fails and does not kill, so
	// positions and the report are still saved.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	signals := make(chan os.Signal, 2)
	signal.Notify(signals, syscall.SIGINT, syscall.SIGTERM)
	first, cancelFirst := context.WithCancelCause(context.Background())
	second, cancelSecond := context.WithCancelCause(context.Background())
	quit, ended := make(chan struct{}), make(chan struct{})
	arrived := func() bool {
		select {
		case <-signals:
			return true
		case <-quit:
			return false
		}
	}
	go func() {
		defer close(ended)
		defer signal.Stop(signals)
		defer cancelSecond(errInterruptedTwice)
		again := arrived()
		cancelFirst(errInterrupted)
		if again {
			arrived()
		}
	}()
	return &interrupts{first, second, func() { close(quit); <-ended }}
}
