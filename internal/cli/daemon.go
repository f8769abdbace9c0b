package cli

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/spf13/cobra"
	"go.uber.org/zap"
	"go.uber.org/zap/zapcore"

	"github.com/shamal-stream/shamal/internal/console"
	"github.com/shamal-stream/shamal/internal/daemon"
	"github.com/shamal-stream/shamal/internal/pace"
	"github.com/shamal-stream/shamal/internal/vet"
)

const checkCommand = "check"

// roles says what a daemon is. One that is both embeds etcd.
type roles struct{ nimbus, supervisor bool }

func (r roles) embedded() bool { return r.nimbus && r.supervisor }

// embeddedLease is long, since the only machine cannot be replaced by another.
const embeddedLease = 5 * time.Minute

func (a *app) daemonCommands() []*cobra.Command {
	return []*cobra.Command{
		a.daemonCommand(roles{true, true}, "server", "Be a whole cluster on this machine: nimbus, a supervisor and embedded etcd"),
		a.daemonCommand(roles{nimbus: true}, "nimbus", "Serve a cluster's API, and schedule its topologies"),
		a.daemonCommand(roles{supervisor: true}, "supervisor", "Run this machine's share of a cluster's topologies"),
		{Use: checkCommand, Hidden: true, Args: cobra.NoArgs, RunE: func(*cobra.Command, []string) error { return vet.Main() }},
	}
}

func (a *app) daemonCommand(role roles, use, short string) *cobra.Command {
	command := &cobra.Command{
		Use: use, Short: short, Args: cobra.NoArgs, ValidArgsFunction: cobra.NoFileCompletions,
		Long: short + `.

Each flag may also be a key of the --config file, or a variable such as SHAMAL_DATA_DIR.
A flag outweighs the environment, and the environment the file.`,
	}
	addDaemonFlags(command.Flags(), role)
	completeSettings(command)
	completeDirs(command, "data-dir")
	command.RunE = func(command *cobra.Command, _ []string) error {
		r := newSettingsReader(command.Flags())
		r.readFile()
		a.settings = r.settings()
		config, limits := r.daemon(role), r.checkLimits()
		logAsJSON := r.choice("log-format", "text", "json") == "json"
		endpoint := r.exportEndpoint()
		if r.err != nil {
			return r.err
		}
		a.began, a.log = true, console.NewLogger(a.stderr, a.settings.LogLevel)
		if logAsJSON {
			encoding := zap.NewProductionEncoderConfig()
			encoding.EncodeTime = zapcore.RFC3339NanoTimeEncoder
			a.log = zap.New(zapcore.NewCore(zapcore.NewJSONEncoder(encoding), zapcore.Lock(os.Stderr), a.settings.LogLevel))
		}
		if exporter, err := a.startExporter(endpoint); err != nil {
			return err
		} else if exporter != nil {
			config.Supervisor.Exporter = exporter
			defer exporter.Close()
		}
		return a.serve(r, config, limits)
	}
	return command
}

func (a *app) serve(r *settingsReader, config daemon.Config, limits vet.Limits) (err error) {
	if config.Nimbus != nil {
		if config.Nimbus.Listener, err = r.listen(config.Nimbus.TLS != nil); err != nil {
			return err
		}
		defer config.Nimbus.Listener.Close()
		config.Nimbus.MaxModuleSize = int64(a.settings.MaxModuleSize)
	}
	if config.Supervisor != nil {
		config.Supervisor.WorkerTimeout = a.settings.workerTimeout
		if config.Supervisor.Cgroups, err = a.cgroups(r.values.GetString("cgroup")); err != nil {
			return usageError{fmt.Errorf("--cgroup: %w", err)}
		}
	}
	if config.Health, err = r.listenForProbes(); err != nil {
		return err
	} else if config.Health != nil {
		defer config.Health.Close()
	}
	a.settings.cacheRoot = cmp.Or(a.settings.cacheRoot, filepath.Join(config.DataDir, "cache"))
	if a.settings.CacheDir, err = a.settings.cache("tenants"); err != nil {
		return fmt.Errorf("cannot keep compiled modules: %w; name a writable --data-dir or --cache-dir", err)
	}
	config.Vetter, config.Log = vet.New([]string{checkCommand}, a.settings.Settings, limits), a.log
	signals := watchInterrupts()
	defer signals.stop()
	if err := daemon.Run(signals.first, signals.second, config); !errors.Is(err, errInterrupted) {
		return err
	}
	return nil
}

// cgroups returns nil if there are none to use, which is an error only for a directory that was named.
func (a *app) cgroups(setting string) (groups *pace.Cgroups, err error) {
	switch setting {
	case "off":
		return nil, nil
	case "":
		if groups, err = pace.FindCgroups(); err != nil {
			a.log.Info("quotas hold without a cgroup", zap.String("reason", err.Error()))
			return nil, nil
		}
	default:
		if groups, err = pace.OpenCgroups(setting); err != nil {
			return nil, err
		}
	}
	a.log.Info("a cgroup backs up quotas", zap.String("dir", groups.Dir()))
	return groups, nil
}
