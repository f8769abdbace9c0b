//go:build linux

// Chaos runs numbered messages through a real cluster while it injects faults
// drawn from a seed, and has package check judge the outcome. See docs/chaos.md.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"os/signal"
	"path/filepath"
	"syscall"
	"time"

	"github.com/shamal-stream/shamal/test/chaos/rig"
)

// The exit statuses.
const (
	passed = iota
	violated
	couldNotRun
)

type options struct {
	seed         uint64
	faults, rate int
	soakMinutes  float64
	patience     time.Duration
	plant, dir   string
	shamal       string
}

func parseOptions(args []string) (o options, err error) {
	flags := flag.NewFlagSet("chaos", flag.ExitOnError)
	flags.Uint64Var(&o.seed, "seed", 0, "what the faults and the input are drawn from (default: a random one)")
	flags.IntVar(&o.faults, "faults", 50, "how many faults to inject")
	flags.Float64Var(&o.soakMinutes, "soak", 0, "in place of -faults: run for this many `minutes` with faults that end no process, and fail if one grows")
	flags.IntVar(&o.rate, "rate", 200, "messages a second")
	flags.DurationVar(&o.patience, "patience", 3*time.Minute, "how long the cluster may make no progress while no fault is active")
	flags.StringVar(&o.plant, "plant", "", "build shamal with this `bug`, which the run should catch: "+plantNames())
	flags.StringVar(&o.dir, "dir", "", "a new `directory` for the logs and the evidence (default: a temporary one, kept only after a failure)")
	flags.StringVar(&o.shamal, "shamal", "", "the `binary` to test (default: build the checkout's)")
	_ = flags.Parse(args) // It exits at an error.
	_, known := plants[o.plant]
	switch {
	case flags.NArg() > 0:
		err = fmt.Errorf("%q is not a flag; -help lists them", flags.Arg(0))
	case o.faults < 0 || o.rate < 1 || o.patience <= 0:
		err = errors.New("-rate and -patience must be above 0, and -faults at least 0")
	case o.soakMinutes != 0 && !(o.soakMinutes >= 1):
		err = errors.New("-soak must be at least 1 minute")
	case o.plant != "" && !known:
		err = fmt.Errorf("-plant %q is none of: %s", o.plant, plantNames())
	case o.plant != "" && o.shamal != "":
		err = errors.New("-plant builds a binary of its own; leave out -shamal")
	}
	return o, err
}

func main() {
	rig.Dispatch(enclosed)
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	status, err := launch(ctx, os.Args[1:])
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "chaos:", err)
		status = couldNotRun
	}
	os.Exit(status)
}

// launch builds what the run needs, and then starts it in namespaces of its own.
func launch(ctx context.Context, args []string) (status int, err error) {
	o, err := parseOptions(args)
	if err != nil {
		return 0, err
	}
	if o.seed == 0 {
		o.seed = 1 + rand.Uint64N(1e6)
	}
	temporary := o.dir == ""
	if temporary {
		o.dir, err = os.MkdirTemp("", "shamal-chaos-")
	} else {
		err = os.Mkdir(o.dir, 0o700)
	}
	if err == nil {
		o.dir, err = filepath.Abs(o.dir)
	}
	if err != nil {
		return 0, err
	}
	fmt.Printf("seed %d, in %s\n", o.seed, o.dir)
	if err := prepare(ctx, o); err != nil {
		return 0, err
	}
	status, err = rig.Enclose(ctx, append(args, "-seed", fmt.Sprint(o.seed), "-dir", o.dir)...)
	if temporary && err == nil && status == passed {
		err = os.RemoveAll(o.dir)
	}
	return status, err
}

func enclosed(args []string) int {
	o, err := parseOptions(args)
	sound := false
	if err == nil {
		sound, err = runTrial(o)
	}
	switch {
	case err != nil:
		fmt.Fprintln(os.Stderr, "chaos:", err)
		return couldNotRun
	case !sound:
		fmt.Printf("FAILED with seed %d; the logs and the evidence are in %s\n", o.seed, o.dir)
		return violated
	}
	fmt.Println("PASSED with seed", o.seed)
	return passed
}
