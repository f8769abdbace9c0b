package cli

import (
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/dustin/go-humanize/english"
	"github.com/spf13/cobra"

	"github.com/shamal-stream/shamal/internal/conformance"
	"github.com/shamal-stream/shamal/internal/console"
	"github.com/shamal-stream/shamal/wasmhost"
)

// conformanceGuest is a module that the command line names.
type conformanceGuest struct {
	guest  conformance.Guest
	path   string
	module *wasmhost.Module
}

func (a *app) conformanceCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "conformance",
		Short: "Check an SDK's test guests against the ABI",
		Args:  cobra.NoArgs,
	}
	flags := command.Flags()
	valuesPath := flags.String("values", "", "also send the basic bolt the msgpack values in `FILE`, which has the format of msgpack-test-suite.json")
	flags.String(string(conformance.Basic), "", "check the basic bolt in `MODULE`")
	flags.String(string(conformance.Rich), "", "check the rich bolt in `MODULE`")
	flags.String(string(conformance.Spout), "", "check the spout in `MODULE`")
	flags.String(string(conformance.HTTP), "", "check the bolt in `MODULE` that sends requests, against a server on loopback")
	flags.String(string(conformance.State), "", "check the bolt in `MODULE` that keeps state")
	// The other settings keep their defaults, so that a pass means the same everywhere.
	addSettings(flags)
	for _, name := range []string{"log-level", "max-tuple-size", "max-log-line", "max-log-rate", "worker-timeout"} {
		flags.Lookup(name).Hidden = true
	}
	command.RunE = func(command *cobra.Command, _ []string) (err error) {
		var guests []conformanceGuest
		for _, guest := range []conformance.Guest{conformance.Basic, conformance.Rich, conformance.Spout, conformance.HTTP, conformance.State} {
			if flag := flags.Lookup(string(guest)); flag.Changed {
				guests = append(guests, conformanceGuest{guest: guest, path: flag.Value.String()})
			}
		}
		if len(guests) == 0 {
			return errors.New("name a module with --basic, --rich, --spout, --http or --state")
		}
		if flags.Changed("values") && guests[0].guest != conformance.Basic {
			return errors.New("--values are sent to the basic bolt: name it with --basic")
		}
		if a.settings, err = readSettings(flags); err != nil {
			return err
		}
		a.began, a.log = true, console.NewLogger(a.stderr, a.settings.LogLevel)
		var values [][]byte
		if flags.Changed("values") {
			if values, err = readConformanceValues(*valuesPath); err != nil {
				return usageError{fmt.Errorf("--values %s: %w", *valuesPath, err)}
			}
		}
		return a.conform(command.Context(), guests, values)
	}
	return command
}

func readConformanceValues(path string) ([][]byte, error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	return conformance.ParseValues(text)
}

func (a *app) conform(ctx context.Context, guests []conformanceGuest, values [][]byte) error {
	host, err := wasmhost.NewHost(wasmhost.Config{CacheDir: a.moduleCache(), MaxModuleSize: a.settings.MaxModuleSize})
	if err != nil {
		return err
	}
	defer host.Close()
	for i, g := range guests {
		wasm, err := os.ReadFile(g.path)
		if err == nil {
			guests[i].module, err = host.Load(ctx, wasm)
		}
		if err != nil {
			return usageError{fmt.Errorf("--%s %s: %w", g.guest, g.path, err)}
		}
	}
	stdout, checks, faults := console.New(os.Stdout), 0, 0
	for _, g := range guests {
		err := conformance.Run(ctx, g.guest, g.module, values, func(r conformance.Result) {
			if checks++; r.Fault != "" {
				faults++
				fmt.Fprintf(stdout, "FAIL %s: %s: %s\n", g.guest, r.Check, r.Fault)
			}
		})
		if err != nil {
			return err
		}
	}
	if _, err = fmt.Fprintf(stdout, "%s: %d passed, %d failed\n", english.Plural(checks, "check", ""), checks-faults, faults); err == nil && faults > 0 {
		return exitStatus(exitFailed)
	}
	return err
}
