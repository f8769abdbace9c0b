package vet

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"runtime/debug"

	"github.com/shamal-stream/shamal/internal/catalog"
	"github.com/shamal-stream/shamal/internal/child"
	"github.com/shamal-stream/shamal/internal/control"
	"github.com/shamal-stream/shamal/internal/grant"
	"github.com/shamal-stream/shamal/internal/topology"
	"github.com/shamal-stream/shamal/wasmhost"
)

// Main is the child: it answers one question from its standard input. The
// process must exit when it returns, since a compilation cannot be stopped.
func Main() error {
	input := control.NewReader(os.Stdin)
	var q question
	if err := readJSON(input, kindQuestion, &q); err != nil {
		return fmt.Errorf("this command is for shamal's own use, and cannot read its question: %w", err)
	}
	child.LowerPriority()
	if err := q.Wall.Enter(); err != nil {
		return err
	}
	// Garbage is collected before it can count against the limit.
	debug.SetMemoryLimit(q.Limits.Memory / 4 * 3)
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	answers := make(chan *answer, 2)
	// On macOS the parent cannot see this process's memory.
	go func() {
		if refusal := q.Limits.watchMemory(ctx, os.Getpid()); refusal != nil {
			answers <- &answer{Refusal: refusal}
		}
	}()
	modules, err := readModules(input, q.Keys)
	if err != nil {
		return fmt.Errorf("reading the modules to check: %w", err)
	}
	go func() {
		_, _ = io.Copy(io.Discard, os.Stdin)
		cancel()
	}()
	go func() { answers <- q.answer(ctx, modules) }()
	select {
	case a := <-answers:
		// Otherwise the answer is only that the check was cancelled.
		if ctx.Err() == nil {
			return control.NewWriter(os.Stdout).SendJSON(kindAnswer, a)
		}
	case <-ctx.Done():
	}
	return errors.New("the process that asked for the check is gone")
}

func (q *question) answer(ctx context.Context, modules map[string][]byte) *answer {
	var a answer
	var err error
	if q.Topology == nil {
		a.Outline, err = outline(ctx, q.Settings, modules[""])
	} else {
		var checked *catalog.Checked
		if checked, err = catalog.CheckUploaded(ctx, q.Topology, modules, q.Settings); err == nil {
			a.Descriptions = checked.Descriptions
		}
	}
	if err != nil && blamesInput(err) {
		a.Refusal = &Refusal{err.Error()}
	} else if err != nil {
		a.Failure = err.Error()
	}
	return &a
}

func outline(ctx context.Context, settings control.Settings, wasm []byte) (wasmhost.Outline, error) {
	host, err := catalog.NewHost(settings, grant.NewGate(settings.Grants), nil)
	if err != nil {
		return wasmhost.Outline{}, err
	}
	defer host.Close()
	module, err := host.Load(ctx, wasm)
	if err != nil {
		return wasmhost.Outline{}, err
	}
	return module.Outline(), nil
}

// blamesInput holds if any part of err is the input's fault, since trying again would then not help.
func blamesInput(err error) bool {
	_, inTopology := errors.AsType[*topology.Error](err)
	return inTopology || errors.Is(err, wasmhost.ErrBadModule)
}
