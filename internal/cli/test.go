package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"regexp"
	"slices"

	"github.com/spf13/cobra"

	"github.com/shamal-stream/shamal/internal/cases"
	"github.com/shamal-stream/shamal/internal/catalog"
	"github.com/shamal-stream/shamal/internal/console"
	"github.com/shamal-stream/shamal/internal/topology"
)

func (a *app) testCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "test [TOPOLOGY]",
		Short: "Run YAML cases on a component or the whole topology",
		Long: `Test builds what is stale, and runs the cases in the files *.test.yaml beside the
topology file, under its limits and with a fixed clock and seed:

  cases:
    - name: splits a line into words
      component: split
      input:
        - {line: to be}
      emits:
        - {word: to}
        - {word: be}

Exit status: 0 all passed, 1 a case failed, 2 a bad file or no cases.`,
	}
	files := command.Flags().StringArray("file", nil, "read the cases in `FILE`, and not those beside the topology; may be repeated")
	pattern := command.Flags().String("run", "", "run only the cases whose names match `REGEXP`")
	a.topologyCommand(command, func(signals *interrupts, t *topology.Topology) error {
		chosen, err := chooseCases(t, *files, *pattern)
		if err != nil {
			return err
		}
		return orInterrupted(signals.first, a.test(signals.first, t, chosen))
	})
	command.Args = cobra.MatchAll(command.Args, func(_ *cobra.Command, args []string) error {
		if len(args) > 0 && cases.IsFileName(args[0]) {
			return fmt.Errorf("the argument is the topology file; to choose a file of cases, write --file %s", args[0])
		}
		return nil
	})
	return command
}

func chooseCases(t *topology.Topology, files []string, pattern string) ([]*cases.Case, error) {
	names, err := regexp.Compile(pattern)
	if err != nil {
		return nil, usageError{fmt.Errorf("--run: %w", err)}
	}
	if len(files) == 0 {
		if files, err = cases.Find(t); err != nil {
			return nil, err
		}
	}
	if len(files) == 0 {
		return nil, usageError{fmt.Errorf("no cases: there is no *.test.yaml beside %s; `shamal test --help` shows one", t.File)}
	}
	all, err := cases.Read(t, files)
	if err != nil {
		return nil, err
	}
	chosen := slices.DeleteFunc(all, func(c *cases.Case) bool { return !names.MatchString(c.Name) })
	if len(chosen) == 0 {
		return nil, usageError{fmt.Errorf("no cases: --run %q matches none of the %d names", pattern, len(all))}
	}
	return chosen, nil
}

// test does what is quick to refuse before what is slow.
func (a *app) test(ctx context.Context, t *topology.Topology, chosen []*cases.Case) error {
	err := t.ResolveSecrets(os.LookupEnv)
	for _, c := range chosen {
		err = errors.Join(err, c.ResolveSecrets(os.LookupEnv))
	}
	if err != nil {
		return err
	}
	offline := cases.WithoutInputFiles(t)
	if err := catalog.CheckSettings(offline); err != nil {
		return err
	}
	if err := a.build(ctx, t, false); err != nil {
		return err
	}
	checked, err := a.check(ctx, offline)
	if err != nil {
		return err
	}
	if err := cases.CheckStreams(chosen, checked.Descriptions); err != nil {
		return err
	}
	runner, err := cases.NewRunner(ctx, t, checked, a.settings.Settings)
	if err != nil {
		return err
	}
	defer runner.Close()
	return runCases(ctx, runner, chosen)
}

func runCases(ctx context.Context, runner *cases.Runner, chosen []*cases.Case) error {
	stdout, failed := console.New(os.Stdout), 0
	for _, c := range chosen {
		report, passed := runner.Run(ctx, c)
		if ctx.Err() != nil {
			return ctx.Err()
		}
		if !passed {
			failed++
		}
		if _, err := fmt.Fprint(stdout, report); err != nil {
			return err
		}
	}
	if _, err := fmt.Fprintf(stdout, "%d passed, %d failed\n", len(chosen)-failed, failed); err != nil || failed == 0 {
		return err
	}
	return exitStatus(exitFailed)
}
