//go:build linux

// Bench measures Shamal beside Storm and Flink. README.md gives the method.
// It knows Shamal only through its command line, as a user does.
package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"os/exec"
	"os/signal"
	"slices"
	"syscall"
)

func main() {
	log.SetFlags(log.Ltime)
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := play(ctx, os.Getenv(roleVariable))
	stop()
	if err == nil {
		return
	}
	// The isolated copy has given its own reason.
	if !errors.Is(err, errSaid) {
		fmt.Fprintln(os.Stderr, "bench:", err)
	}
	os.Exit(1)
}

var errSaid = errors.New("the benchmark failed")

func play(ctx context.Context, role string) error {
	switch role {
	case rolePlain:
		return servePlain(os.Stdin, os.Stdout)
	case roleProbe:
		return raiseLoopback()
	}
	o, err := readOptions(os.Args[1:])
	if err != nil {
		return err
	}
	if role == roleIsolated {
		if err := raiseLoopback(); err != nil {
			return err
		}
		return measure(ctx, o, true)
	}
	if err := o.root.build(ctx, o); err != nil {
		return err
	}
	if _, err := output(inOwnNetwork(copyOfSelf(ctx, roleProbe))); err != nil {
		log.Printf("running without a network namespace: %v", err)
		return measure(ctx, o, false)
	}
	cmd := inOwnNetwork(copyOfSelf(ctx, roleIsolated, os.Args[1:]...))
	cmd.Stdout, cmd.Stderr = os.Stdout, os.Stderr
	cmd.Cancel = func() error { return cmd.Process.Signal(os.Interrupt) }
	err = cmd.Run()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok && exit.Exited() {
		return errSaid
	}
	return err
}

// measure runs the chosen workloads, and prints the tables of those that ended.
func measure(ctx context.Context, o *options, isolated bool) error {
	scratch, err := os.MkdirTemp("", "shamal-bench")
	if err != nil {
		return err
	}
	defer os.RemoveAll(scratch)
	s := &session{options: o, isolated: isolated, scratch: scratch}
	defer s.stopPeers()
	if err := s.open(ctx); err != nil {
		return err
	}
	defer func() { fmt.Print(tables(&s.results)) }()
	for _, w := range workloads() {
		if slices.Contains(o.workloads, w.name) {
			if err := w.run(s, ctx); err != nil {
				return err
			}
		}
	}
	if len(s.results.Rows) == 0 {
		return errors.New("nothing was measured: scaling needs the contender rust")
	}
	log.Printf("wrote %s and %s", o.out, o.chart)
	return nil
}
