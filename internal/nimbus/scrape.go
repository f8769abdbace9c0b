package nimbus

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"slices"
	"time"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humago"
	"golang.org/x/sync/errgroup"

	"github.com/shamal-stream/shamal/internal/api"
	"github.com/shamal-stream/shamal/internal/cluster"
	"github.com/shamal-stream/shamal/internal/exporter"
	"github.com/shamal-stream/shamal/internal/machine"
	"github.com/shamal-stream/shamal/internal/recorder"
)

type scrapeQuery struct {
	Topology string          `query:"topology" maxLength:"128" doc:"Only the series of this topology"`
	Detail   exporter.Detail `query:"detail" enum:"worker,executor,task" default:"worker" doc:"With topology: how finely counters and gauges are split"`
}

const (
	// scrapeWidth is how many topologies or tenants a scrape reads at once.
	scrapeWidth = 16
	// storageLimit keeps a slow blob store from outlasting Prometheus's patience.
	storageLimit = 2 * time.Second
)

var errSilent = errors.New("the machine did not answer")

// scrapeRoute is a route like any other, and has a second address where Prometheus looks.
func (s *server) scrapeRoute(routes *http.ServeMux) {
	route(s, "GET /metrics", huma.Operation{
		OperationID: "scrape", Summary: "Give Prometheus the series that the token may see", Description: "It is also served at /metrics.",
		Responses: map[string]*huma.Response{"200": {Description: "OK", Content: map[string]*huma.MediaType{"text/plain": {Schema: &huma.Schema{Type: "string"}}}}},
	}, s.getScrape)
	routes.HandleFunc("GET /metrics", func(w http.ResponseWriter, r *http.Request) {
		r = r.Clone(r.Context())
		r.URL.Path, r.URL.RawPath = api.Prefix+"/metrics", ""
		routes.ServeHTTP(w, r)
	})
}

func (s *server) getScrape(ctx context.Context, tenant string, in *scrapeQuery) (*huma.StreamResponse, error) {
	scrape, who := &exporter.Scrape{Detail: in.Detail}, callerOf(ctx)
	var err error
	switch {
	case in.Topology != "":
		err = s.scrapeOne(ctx, scrape, cluster.Key{Tenant: tenant, Name: in.Topology})
	case in.Detail != exporter.ByWorker:
		err = api.Errorf(api.BadRequest, "detail=%s makes many series, so it is for one topology; add topology=NAME", in.Detail)
	case who.Operator && !who.named:
		err = s.scrapeAll(ctx, scrape, "")
	default:
		err = s.scrapeAll(ctx, scrape, tenant)
	}
	return &huma.StreamResponse{Body: func(ctx huma.Context) {
		r, w := humago.Unwrap(ctx)
		scrape.ServeHTTP(w, r)
	}}, err
}

func (s *server) scrapeOne(ctx context.Context, scrape *exporter.Scrape, key cluster.Key) error {
	if !namePattern.MatchString(key.Name) {
		return noTopology(key.Name)
	}
	t, err := s.existing(ctx, key)
	if err != nil {
		return err
	}
	metrics, err := s.metricsOf(ctx, t)
	scrape.Topologies = []exporter.Topology{scraped(t, metrics)}
	return err
}

func scraped(t *cluster.Topology, metrics api.Metrics) exporter.Topology {
	shown := exporter.Topology{Standing: standingOf(t), Name: t.Name, Metrics: metrics}
	if t.Run != nil {
		shown.Placed = len(t.Run.Workers)
	}
	return shown
}

// scrapeAll is for one tenant, or with "" for all of them and the machines.
func (s *server) scrapeAll(ctx context.Context, scrape *exporter.Scrape, tenant string) error {
	tenants, err := s.tenantsNamed(ctx, tenant)
	if err != nil {
		return err
	}
	topologies, err := s.Store.Topologies(ctx, tenant)
	if err != nil {
		return err
	}
	machines, err := s.machines(ctx)
	if err != nil {
		return err
	}
	loads, err := s.loads(ctx, machines)
	if err == nil && tenant == "" {
		scrape.Cluster = &api.Machines{Machines: machines}
		scrape.Cluster.Leader, err = s.Store.Leader(ctx)
	}
	if err != nil {
		return err
	}
	scrape.Topologies, scrape.Tenants = make([]exporter.Topology, len(topologies)), make([]exporter.Tenant, len(tenants))
	var reading errgroup.Group
	reading.SetLimit(scrapeWidth)
	storage, cancel := context.WithTimeout(ctx, storageLimit)
	defer cancel()
	for i, t := range tenants {
		reading.Go(func() error {
			scrape.Tenants[i] = s.useOf(storage, t, topologies, loads)
			return nil
		})
	}
	for i, t := range topologies {
		reading.Go(func() error {
			// One that cannot be read has silent workers, and does not hide the others.
			metrics, _ := s.metricsFrom(ctx, t, func(m *cluster.Machine) (recorder.Figures, error) {
				if _, answered := loads[m.Name]; !answered { // It would be waited for once for each topology.
					return recorder.Figures{}, errSilent
				}
				return s.asker.Figures(ctx, m, t.ID)
			})
			scrape.Topologies[i] = scraped(t, metrics)
			return nil
		})
	}
	return reading.Wait()
}

func (s *server) tenantsNamed(ctx context.Context, name string) ([]*cluster.Tenant, error) {
	if name == "" {
		return s.Store.Tenants(ctx)
	}
	t, err := s.Store.Tenant(ctx, name)
	if t == nil {
		return nil, cmp.Or[error](err, cluster.NoTenant(name))
	}
	return []*cluster.Tenant{t}, nil
}

// useOf lists the blob store only for a tenant that has a quota of storage.
func (s *server) useOf(ctx context.Context, t *cluster.Tenant, topologies []*cluster.Topology, loads map[string][]machine.Load) exporter.Tenant {
	owned := slices.DeleteFunc(slices.Clone(topologies), func(other *cluster.Topology) bool { return other.Tenant != t.Name })
	use := exporter.Tenant{Name: t.Name, Quota: t.Quota, Held: cluster.Claimed(owned)}
	for _, onMachine := range loads {
		for _, load := range onMachine {
			if load.Tenant == t.Name {
				use.Cores += load.Cores
			}
		}
	}
	if t.Quota.Stored > 0 {
		stored, err := s.Store.StoredBytes(ctx, t.Name)
		use.Held.Stored, use.StoredKnown = stored, err == nil
	}
	return use
}
