package cli

import (
	"fmt"
	"io"
	"net"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/shamal-stream/shamal/internal/console"
	"github.com/shamal-stream/shamal/internal/deadletter"
	"github.com/shamal-stream/shamal/internal/localapi"
	"github.com/shamal-stream/shamal/internal/measure"
	"github.com/shamal-stream/shamal/internal/otlp"
	"github.com/shamal-stream/shamal/internal/supervisor"
	"github.com/shamal-stream/shamal/internal/traces"
)

// observers are the web UI and the exporter of traces, either of which may be nil.
// They last as long as the command, which under --watch is many runs.
type observers struct {
	traces   *traces.Store
	ui       *localapi.Server
	exporter *otlp.Exporter
}

func addObserverFlags(command *cobra.Command) {
	flags := command.Flags()
	flags.Bool("ui", false, "serve the web UI while the topology runs, and print its address")
	flags.String("ui-listen", loopback+":0", "serve the web UI on `HOST:PORT`; implies --ui")
	flags.Bool("allow-cleartext", false, "allow the web UI, which has no TLS, beyond loopback")
	addExportFlag(flags)
	completeFlag(command, "ui-listen")
	completeFlag(command, exportFlag)
}

// startObservers must be followed by stop, unless it fails.
func (a *app) startObservers(flags *pflag.FlagSet) (o observers, err error) {
	r := newSettingsReader(flags)
	serve, endpoint := r.boolean("ui") || flags.Changed("ui-listen"), r.exportEndpoint()
	if r.err != nil {
		return o, usageError{r.err}
	}
	o.traces = traces.NewStore()
	if serve {
		if o.ui, err = r.listenForUI(o.traces); err != nil {
			return o, err
		}
	}
	if o.exporter, err = a.startExporter(endpoint); err != nil {
		o.stop()
	}
	return o, err
}

func (r *settingsReader) listenForUI(traced *traces.Store) (*localapi.Server, error) {
	text := r.values.GetString("ui-listen")
	host, _, err := net.SplitHostPort(text)
	var address *net.TCPAddr
	if err == nil {
		address, err = net.ResolveTCPAddr("tcp", text)
	}
	if err != nil {
		return nil, usageError{fmt.Errorf("--ui-listen: %w; give HOST:PORT, such as 127.0.0.1:8080", err)}
	}
	if !address.IP.IsLoopback() && !r.boolean("allow-cleartext") {
		return nil, usageError{fmt.Errorf("--ui-listen %s reaches beyond loopback, where its token would travel in the clear; "+
			"use a tunnel, or give --allow-cleartext if the network is yours alone", text)}
	}
	listener, err := net.ListenTCP("tcp", address)
	if err != nil {
		return nil, fmt.Errorf("cannot serve the web UI: %w; give another address with --ui-listen", err)
	}
	return localapi.New(listener, host, traced), nil
}

func (o observers) stop() {
	if o.ui != nil {
		o.ui.Close()
	}
	if o.exporter != nil {
		o.exporter.Close()
	}
}

// observe sends a run's traces and log to the observers.
func (r *run) observe(config *supervisor.Config) {
	o := r.observers
	if o.ui != nil {
		config.Traced, config.Stderr = o.traces.Add, io.MultiWriter(console.New(o.ui.Log()), r.stderr)
		config.Log = console.NewLogger(config.Stderr, r.settings.LogLevel)
	}
	if o.exporter != nil {
		source := &otlp.Source{Topology: r.topology.Name, Ask: o.traces.Ask}
		config.Traced = func(events measure.Events) {
			o.traces.Add(events)
			o.exporter.Add(source, events)
		}
	}
}

// showInUI returns what takes the outcome of the run.
func (r *run) showInUI() (end func(error)) {
	ui := r.observers.ui
	if ui == nil {
		return func(error) {}
	}
	shown := ui.Show(localapi.Run{Topology: r.topology, Set: r.overrides, Checked: r.checked, Group: r.group, DeadLetters: deadletter.InDir(r.deadLetterDir)})
	fmt.Fprintln(r.stderr, "The web UI is at", ui.URL())
	return func(err error) { shown(r.redactor.Error(err)) }
}
