// Package machine is the supervisor of a cluster's machine: it keeps the
// workers that nimbus has placed here in step with the records, and reports on
// them. It decides nothing about where or when a topology runs.
package machine

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/google/renameio/v2"
	"go.uber.org/zap"

	"github.com/shamal-stream/shamal/internal/cluster"
	"github.com/shamal-stream/shamal/internal/otlp"
	"github.com/shamal-stream/shamal/internal/pace"
	"github.com/shamal-stream/shamal/internal/secret"
	"github.com/shamal-stream/shamal/internal/vet"
	"github.com/shamal-stream/shamal/internal/wait"
)

// Config is what a machine offers, and how it is reached.
type Config struct {
	Store   *cluster.Store
	Name    string
	Release string
	// DataDir holds the machine's identity and its logs. The caller keeps it locked.
	DataDir string
	// Listen is the host:port for nimbus's questions, and its host is the workers' too.
	// Advertise is the host by which other machines reach both.
	Listen, Advertise string
	// Lease is how long the machine may be silent before its workers are replaced.
	Lease time.Duration
	// Memory and CPUs, if not zero, stand for less than the machine has.
	Memory     int64
	CPUs       float64
	MaxWorkers int
	// LogSize bounds each topology's log.
	LogSize int64

	// Keyring is nil in a cluster that keeps no secrets, and Cgroups where none is delegated.
	Keyring *secret.Keyring
	Cgroups *pace.Cgroups
	Meter   *cluster.Meter
	Vetter  *vet.Vetter
	// Exporter is nil unless the operator has named a collector of traces.
	Exporter *otlp.Exporter
	// WorkerArgs make this binary a worker.
	WorkerArgs    []string
	WorkerTimeout time.Duration
	Log           *zap.Logger
}

// Machine is one process's time as a supervisor.
type Machine struct {
	config   Config
	session  string
	host     string
	listener net.Listener
	presence *presence
	logs     *logShelf
	records  records
	tenants  *tenants

	// shares is by run. Only Run changes it.
	mu     sync.Mutex
	shares map[string]*share
	living sync.WaitGroup
}

// New takes the machine's address. Run must follow.
func New(config Config) (*Machine, error) {
	id, err := identity(filepath.Join(config.DataDir, "machine-id"))
	if err != nil {
		return nil, err
	}
	m := &Machine{
		config: config, session: rand.Text(), shares: map[string]*share{},
		logs: newLogShelf(filepath.Join(config.DataDir, "logs"), config.LogSize, config.Log),
	}
	m.tenants = newTenants(&m.config)
	leftovers, _ := os.ReadDir(m.workDir("")) // There is none at the first start.
	for _, dir := range leftovers {
		if cluster.IsID(dir.Name()) {
			err = errors.Join(err, os.RemoveAll(m.workDir(dir.Name())))
		}
	}
	if err != nil {
		return nil, err
	}
	if m.listener, err = net.Listen("tcp", config.Listen); err != nil {
		return nil, err
	}
	m.host, _, _ = net.SplitHostPort(config.Listen)
	_, port, _ := net.SplitHostPort(m.listener.Addr().String())
	record := cluster.Machine{
		Name: config.Name, ID: id, Session: m.session, Address: net.JoinHostPort(config.Advertise, port), Secret: []byte(rand.Text()),
		Release: config.Release, Started: time.Now().UTC(), MaxWorkers: config.MaxWorkers,
	}
	if err := m.measure(&record); err != nil {
		return nil, errors.Join(fmt.Errorf("cannot measure this machine: %w", err), m.listener.Close())
	}
	m.presence = newPresence(config.Store, record, config.Lease, config.Log)
	return m, nil
}

// workDir is the directory of a run's workers.
func (m *Machine) workDir(runID string) string {
	return filepath.Join(m.config.DataDir, "workers", runID)
}

// identity lets a supervisor that restarts take back its name at once.
func identity(path string) (string, error) {
	text, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		text = []byte(rand.Text() + "\n")
		err = renameio.WriteFile(path, text, 0o600)
	}
	return strings.TrimSpace(string(text)), err
}

// Joined is closed once the machine has first announced itself.
func (m *Machine) Joined() <-chan struct{} { return m.presence.joined }

// Run supervises until leave is closed and the workers have moved or drained,
// or until ctx ends. No worker is left either way.
func (m *Machine) Run(ctx context.Context, leave <-chan struct{}) error {
	ctx, stop := context.WithCancelCause(ctx)
	var background sync.WaitGroup
	updates := make(chan *cluster.Update)
	background.Go(func() { m.config.Store.Follow(ctx, cluster.TenantsAndTopologies, updates, m.config.Log) })
	background.Go(func() { stop(m.serve(ctx)) })
	background.Go(func() { m.keepMeasuring(ctx) })
	background.Go(func() { m.keepSeating(ctx) })
	// The machine stays announced until its workers are gone, so that none are started beside them.
	present, vanish := context.WithCancel(context.WithoutCancel(ctx))
	background.Go(func() { stop(m.presence.keep(present)) })
	err := m.reconcile(ctx, updates, leave)
	stop(nil)
	m.living.Wait()
	vanish()
	background.Wait()
	return err
}

// leavePoll is how often a machine that is leaving looks whether it may.
const leavePoll = 50 * time.Millisecond

func (m *Machine) reconcile(ctx context.Context, updates <-chan *cluster.Update, leave <-chan struct{}) error {
	var leaving *departure
	var poll <-chan time.Time
	for {
		select {
		case update := <-updates:
			m.apply(ctx, update)
		case <-leave:
			leave, leaving, poll = nil, m.depart(), time.Tick(leavePoll)
		case <-poll:
			if leaving.over(ctx) {
				return nil
			}
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}

func (m *Machine) apply(ctx context.Context, update *cluster.Update) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.tenants.apply(update, m.isHere)
	for id, s := range m.shares {
		if _, changed := update.Tenants[s.key.Tenant]; changed || update.Whole {
			wait.Raise(s.changed)
		}
		t, mentioned := update.Topologies[s.key.Key]
		if !mentioned && (!update.Whole || slices.Contains(update.Unreadable, s.key.Key)) {
			continue
		}
		if t == nil || !slices.ContainsFunc(t.Runs(), func(r *cluster.Run) bool { return r.ID == id }) {
			s.dismiss()
			delete(m.shares, id)
		}
	}
	for _, t := range update.Topologies {
		if t == nil {
			continue
		}
		for _, run := range t.Runs() {
			if !slices.ContainsFunc(run.Workers, m.isHere) {
				continue
			}
			if m.shares[run.ID] == nil {
				m.shares[run.ID] = m.startShare(ctx, t, run)
			}
			m.shares[run.ID].direct(orders{Run: run, started: run == t.Run})
		}
	}
	m.logs.sweep(update)
	m.records.sweep(update)
}

func (m *Machine) isHere(w cluster.Placed) bool { return w.Session == m.session }

func (m *Machine) allShares() []*share {
	m.mu.Lock()
	defer m.mu.Unlock()
	all := make([]*share, 0, len(m.shares))
	for _, s := range m.shares {
		all = append(all, s)
	}
	return all
}
