package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"sync"

	"github.com/spf13/cobra"
	"golang.org/x/sys/unix"

	"github.com/shamal-stream/shamal/internal/api"
	"github.com/shamal-stream/shamal/internal/client"
)

func (a *app) logsCommand() *cobra.Command {
	command := &cobra.Command{Use: "logs NAME", Short: "Show a topology's log, and what its stdout bolts print", Args: topologyArgument}
	follow := command.Flags().BoolP("follow", "f", false, "go on until Ctrl-C, or until the topology is killed")
	tail := command.Flags().Uint("tail", 200, "start with the last `N` lines")
	asJSON := command.Flags().Bool("json", false, "print a JSON object on each line")
	completeFlag(command, "tail")
	return a.remoteCommand(command, func(ctx context.Context, r *remote, args []string) error {
		printer := &logPrinter{app: a, asJSON: *asJSON, machines: map[string]bool{}, warned: map[string]bool{}}
		if *follow {
			return r.followLogs(ctx, args[0], int(*tail), printer)
		}
		logs, err := r.client.Logs(ctx, args[0], client.LogQuery{Tail: int(*tail)})
		if err != nil {
			return err
		}
		return printer.print(logs)
	})
}

func (r *remote) followLogs(ctx context.Context, name string, tail int, printer *logPrinter) error {
	var watcher sync.WaitGroup
	defer watcher.Wait()
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	watcher.Go(func() { watchStdout(ctx, stop) })
	err := r.client.FollowLogs(ctx, name, tail, printer.print)
	switch {
	case errors.Is(err, errInterrupted) || errors.Is(err, errStdoutClosed):
		return nil
	case err == nil:
		fmt.Fprintf(r.stderr, "%s was killed\n", name)
	}
	return err
}

// watchStdout notices that a pipe's reader has gone. A write would show it too,
// but a quiet topology may never cause one.
func watchStdout(ctx context.Context, stop context.CancelCauseFunc) {
	const milliseconds = 100
	stdout := []unix.PollFd{{Fd: int32(os.Stdout.Fd())}}
	for ctx.Err() == nil {
		ready, err := unix.Poll(stdout, milliseconds)
		if ready > 0 && stdout[0].Revents&(unix.POLLERR|unix.POLLHUP) != 0 {
			stop(errStdoutClosed)
		}
		if ready > 0 || err != nil && !errors.Is(err, unix.EINTR) {
			return
		}
	}
}

type logPrinter struct {
	*app
	asJSON bool
	// machines are all that have been heard of, and warned those that were unreachable.
	machines, warned map[string]bool
}

func (p *logPrinter) print(logs api.Logs) error {
	for _, machine := range logs.Unreachable {
		if !p.warned[machine] {
			fmt.Fprintf(p.stderr, "warning: machine %s cannot be reached, so its lines are missing\n", singleLine(machine))
		}
		p.machines[machine], p.warned[machine] = true, true
	}
	for _, line := range logs.Lines {
		p.machines[line.Machine] = true
	}
	var text strings.Builder
	for _, line := range logs.Lines {
		shown, err := p.format(line)
		if err != nil {
			return err
		}
		text.WriteString(shown + "\n")
	}
	return printResult("%s", text.String())
}

func (p *logPrinter) format(line api.LogLine) (string, error) {
	if p.asJSON {
		return jsonText(line, "")
	}
	text := strings.ReplaceAll(strings.TrimSuffix(line.Text, "\n"), "\n", `\n`)
	if line.Stream != "stdout" && len(p.machines) > 1 {
		text = "[" + singleLine(line.Machine) + "] " + text
	}
	return text, nil
}
