package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"runtime/debug"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/spf13/cobra"

	"github.com/shamal-stream/shamal/internal/catalog"
	"github.com/shamal-stream/shamal/internal/component"
	"github.com/shamal-stream/shamal/internal/connector"
	"github.com/shamal-stream/shamal/internal/connector/web"
	"github.com/shamal-stream/shamal/internal/console"
	"github.com/shamal-stream/shamal/internal/deadletter"
	"github.com/shamal-stream/shamal/internal/ingress"
	"github.com/shamal-stream/shamal/internal/positions"
	"github.com/shamal-stream/shamal/internal/report"
	"github.com/shamal-stream/shamal/internal/secret"
	"github.com/shamal-stream/shamal/internal/supervisor"
	"github.com/shamal-stream/shamal/internal/topology"
)

// replaceDrain is short, since the code that is being replaced may be why tuples are stuck.
const replaceDrain = 2 * time.Second

type runOptions struct {
	reportPath, dataDir, profileDir string
	noProgress                      bool
	observers                       observers
	overrides                       []string
}

// run is one run of a topology.
type run struct {
	*app
	runOptions

	signals  *interrupts
	topology *topology.Topology
	// secrets are the variables that workers must not inherit.
	secrets       map[string]string
	deadLetterDir string
	checked       *catalog.Checked
	// group is nil until the workers start.
	group   *supervisor.Group
	started time.Time
	elapsed time.Duration
}

func (a *app) runCommand() *cobra.Command {
	r := &run{app: a}
	command := &cobra.Command{
		Use:   "run [TOPOLOGY]",
		Short: "Run a topology on this machine",
		Long: `Run builds what is stale, checks the topology, and runs it in worker processes
until finite input is done. TOPOLOGY defaults to topology.yaml.

Ctrl-C stops reading and waits for what is in flight; a second one stops at once.

Exit status: 0 done, 1 could not run or finish, 2 bad usage, topology or module,
3 done with dead letters.`,
	}
	flags := command.Flags()
	flags.StringVar(&r.reportPath, "report", "", "write the counts to `FILE` as JSON at the end")
	flags.StringVar(&r.dataDir, "data-dir", "", "keep positions, state and dead letters in `DIR`, and resume from it")
	flags.StringVar(&r.profileDir, "profile", "", "write each worker's CPU profile to `DIR`")
	flags.BoolVar(&r.noProgress, "no-progress", false, "show no live progress on a terminal")
	watch := flags.Bool("watch", false, "build and start again when the topology file, a source or a module changes")
	completeDirs(command, "data-dir", "profile")
	addObserverFlags(command)
	return a.fileCommand(command, func(file topologyFile) (err error) {
		if r.observers, err = a.startObservers(flags); err != nil {
			return err
		}
		defer r.observers.stop()
		r.overrides = file.overrides
		if *watch {
			return a.watch(r.runOptions, file)
		}
		return file.do(func(signals *interrupts, t *topology.Topology) error {
			r.signals, r.topology = signals, t
			if err := r.checkReport(); err != nil {
				return err
			}
			return r.conclude(r.execute())
		})
	})
}

func (r *run) checkReport() error {
	if r.reportPath == "" {
		return nil
	}
	return checkReportPath(r.reportPath, r.topology)
}

func (r *run) execute() error { return r.whenChecked(r.supervise) }

// whenChecked does what is quick to refuse before what is slow.
func (r *run) whenChecked(supervise func(*positions.Table) error) error {
	if err := r.prepare(); err != nil {
		return err
	}
	return r.withPositions(func(table *positions.Table) (err error) {
		if err := r.build(r.signals.first, r.topology, false); err != nil {
			return err
		}
		if r.checked, err = r.check(r.signals.first, r.topology); err != nil {
			return err
		}
		return supervise(table)
	})
}

func (r *run) prepare() (err error) {
	r.secrets = map[string]string{}
	if err := r.topology.ResolveSecrets(r.lookupSecret); err != nil {
		return err
	}
	r.redactor = secret.NewRedactor(r.secrets)
	if err := catalog.CheckSettings(r.topology); err != nil {
		return err
	}
	r.deadLetterDir, err = deadLetterDir(r.topology, r.dataDir, r.log)
	return err
}

// withPositions holds the data directory, if there is one, while use runs.
func (r *run) withPositions(use func(*positions.Table) error) error {
	table := new(positions.Table)
	if r.dataDir == "" {
		return use(table)
	}
	dir, err := positions.Open(r.dataDir, r.topology, table, r.log)
	if err != nil {
		return err
	}
	return errors.Join(use(table), dir.Close())
}

func (r *run) lookupSecret(name string) (string, bool) {
	value, set := os.LookupEnv(name)
	r.secrets[name] = value
	return value, set
}

func (r *run) groupConfig(table *positions.Table) supervisor.Config {
	r.settings.ProfileDir = r.profileDir
	return supervisor.Config{
		Topology: r.topology, Checked: r.checked, Settings: r.settings.Settings, Positions: table,
		DeadLetters: deadletter.Open(r.deadLetterDir, r.topology.Name), WorkerTimeout: r.settings.workerTimeout,
		Args: []string{workerCommand}, Env: r.workerEnvironment(), Redactor: r.redactor,
		Stdin: os.Stdin, StdinReaders: stdinReaders(r.topology),
		Stdout: os.Stdout, Stderr: r.stderr, Log: r.log,
		Services: map[string]component.Service{web.RelayMethod: r.relayReplies},
	}
}

func (r *run) relayReplies(ctx context.Context, call []byte) ([]byte, error) {
	if r.group == nil { // Dead letters are being replayed, and their callers have gone.
		return nil, nil
	}
	return ingress.Relay(ctx, r.group, call)
}

func (r *run) supervise(table *positions.Table) (err error) {
	config := r.groupConfig(table)
	removeScratch, err := r.keepState(&config)
	if err != nil {
		return err
	}
	defer removeScratch()
	door, err := ingress.Listen(r.topology)
	if err != nil {
		return err
	}
	defer door.Close()
	// A status line would erase what the user is typing.
	typing := len(config.StdinReaders) > 0 && console.IsTerminal(os.Stdin)
	live := !r.noProgress && !typing && console.IsTerminal(os.Stderr)
	if live && console.IsTerminal(os.Stdout) {
		config.Stdout = r.stderr.Above(os.Stdout)
	}
	r.observe(&config)
	if r.group, err = supervisor.New(config); err != nil {
		return err
	}
	end := r.showInUI()
	if live {
		defer r.stderr.ShowProgress(r.progress)()
	}
	var background sync.WaitGroup
	defer background.Wait()
	ctx, abort := context.WithCancelCause(r.signals.second)
	defer abort(nil)
	background.Go(func() { r.drainOnInterrupt(ctx, abort) })
	background.Go(func() { door.Serve(ctx, r.group, r.log) })
	background.Go(debug.FreeOSMemory) // What compiling took.
	r.started = time.Now()
	err = r.group.Run(ctx)
	r.elapsed = time.Since(r.started)
	end(err)
	return err
}

func (r *run) drainOnInterrupt(ctx context.Context, abort context.CancelCauseFunc) {
	select {
	case <-ctx.Done():
		return
	case <-r.signals.first.Done():
	}
	r.group.Drain()
	limit := r.topology.MessageTimeout + topology.DrainSlack
	cutShort := fmt.Errorf("the drain did not end within %s (message_timeout and %s more)", limit, topology.DrainSlack)
	if errors.Is(context.Cause(r.signals.first), errReplaced) {
		limit, cutShort = replaceDrain, fmt.Errorf("the drain was cut short after %s, to restart", replaceDrain)
	} else {
		r.log.Info(fmt.Sprintf("draining, for up to %s; interrupt again to stop at once", limit))
	}
	select {
	case <-ctx.Done():
	case <-time.After(limit):
		abort(cutShort)
	}
}

func (r *run) workerEnvironment() []string {
	return slices.DeleteFunc(os.Environ(), func(entry string) bool {
		name, _, _ := strings.Cut(entry, "=")
		_, isSecret := r.secrets[name]
		return isSecret
	})
}

func stdinReaders(t *topology.Topology) []string {
	var names []string
	for _, c := range t.Components {
		if connector.ReadsStdin(&c) {
			names = append(names, c.Name)
		}
	}
	return names
}

func (r *run) progress() console.Progress {
	counts := r.group.Counts()
	messages := report.Messages(counts)
	return console.Progress{
		Done: report.Settled(counts), Pending: messages.Pending, Failed: messages.Failed + messages.TimedOut,
		DeadLettered: report.DeadLettered(counts), Read: messages.Read, Total: messages.Total,
	}
}
