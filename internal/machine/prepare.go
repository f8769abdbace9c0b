package machine

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/shamal-stream/shamal/internal/cluster"
	"github.com/shamal-stream/shamal/internal/component"
	"github.com/shamal-stream/shamal/internal/connector/web"
	"github.com/shamal-stream/shamal/internal/recorder"
	"github.com/shamal-stream/shamal/internal/supervisor"
	"github.com/shamal-stream/shamal/internal/topology"
	"github.com/shamal-stream/shamal/internal/wait"
	"github.com/shamal-stream/shamal/internal/wall"
)

const (
	// heartbeat is slower than that of `shamal run`, to keep an idle topology cheap.
	heartbeat = time.Second
	// outageLimit is how long a start waits for etcd or the blob store.
	outageLimit = 30 * time.Second
	// maxFailureSize keeps a failure small enough to store in several records.
	maxFailureSize = 8 << 10
)

// prepare fetches, checks and compiles what the run needs, while the run before it goes on.
func (s *share) prepare(ctx context.Context) (*supervisor.Group, error) {
	config := &s.machine.config
	var t *topology.Topology
	modules := map[string][]byte{}
	err := whileUnavailable(ctx, func() (err error) {
		if t, err = s.fetch(ctx, modules); err != nil {
			return err
		}
		if err := s.resolveSecrets(ctx, t); err != nil {
			return err
		}
		s.cursors = newCursors(s, t)
		_, err = s.cursors.read(ctx)
		return err
	})
	if err != nil {
		return nil, err
	}
	t.Tenant = s.key.Tenant
	s.grants, s.paths = s.tenant.record.Load().Allowed(), pathsOf(t)
	checked, err := config.Vetter.Topology(s.machine.tenants.awaitCheck(ctx, s.tenant), s.key.Tenant, s.grants, t, modules)
	if err != nil {
		return nil, err
	}
	s.recorded = recorder.Run{Topology: t, Descriptions: checked.Descriptions, Machine: config.Name}
	settings := config.Vetter.Settings(s.key.Tenant)
	settings.Grants = s.grants
	var account *os.File
	if s.tenant.cpu != nil {
		account = s.tenant.cpu.File()
	}
	return supervisor.New(supervisor.Config{
		Topology: t, Checked: checked, Settings: settings, Redactor: s.redactor, Traced: s.traced(),
		Positions: &s.cursors.table, DeadLetters: rationedLetters{s},
		State: rationedState{config.Store.State(s.topology).For(s.key.Run), s}, ScratchDir: s.machine.workDir(s.key.Run),
		Services: map[string]component.Service{web.RelayMethod: newRelay(s, t).serve},
		Wall:     &wall.Wall{Dir: s.machine.workDir(s.key.Run), ReadWrite: append([]string{settings.CacheDir}, s.grants.Dirs()...)},
		Account:  account, Started: func(pid int) { s.machine.tenants.admit(s.tenant, pid) },
		Share:      &supervisor.Share{Workers: s.workers, Host: s.machine.host, Changed: s.changed},
		ReplayOnly: s.orders.Load().ReplayOnly, Heartbeat: min(heartbeat, config.WorkerTimeout/4), WorkerTimeout: config.WorkerTimeout,
		// The supervisor's environment may hold the credentials of etcd and the bucket.
		Args: config.WorkerArgs, Env: []string{},
		Stdout: s.redactor.Writer(s.rationed("stdout")), Stderr: s.rationed("log"), Log: s.log,
	})
}

func (s *share) fetch(ctx context.Context, modules map[string][]byte) (*topology.Topology, error) {
	store := s.machine.config.Store
	version, err := store.Version(ctx, s.topology, s.plan.Version)
	if err != nil {
		return nil, err
	} else if version == nil {
		return nil, fmt.Errorf("version %d is no longer kept", s.plan.Version)
	}
	for _, ref := range s.plan.Modules {
		if modules[ref] == nil {
			if modules[ref], err = store.Fetch(ctx, s.key.Tenant, ref); err != nil {
				return nil, err
			}
		}
	}
	return version.Parse(s.key.Name, s.plan.Shape)
}

func (s *share) addresses(group *supervisor.Group) (addresses []string) {
	for _, port := range group.Ports() {
		addresses = append(addresses, net.JoinHostPort(s.machine.config.Advertise, strconv.Itoa(port)))
	}
	return addresses
}

func whileUnavailable(ctx context.Context, attempt func() error) error {
	for deadline := time.Now().Add(outageLimit); ; wait.For(ctx, cluster.RetryPause) {
		if err := attempt(); !errors.Is(err, cluster.ErrUnavailable) || ctx.Err() != nil || time.Now().After(deadline) {
			return err
		}
	}
}

func clip(text string) string {
	if len(text) <= maxFailureSize {
		return text
	}
	return strings.ToValidUTF8(text[:maxFailureSize], "") + "..."
}
