// Package exporter words a cluster's figures as Prometheus series. It is given
// what one caller may see, and knows nothing of tokens or of how figures are gathered.
package exporter

import (
	"net/http"
	"slices"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/shamal-stream/shamal/internal/api"
)

// Scrape is what one request is shown.
type Scrape struct {
	Topologies []Topology
	Detail     Detail
	Tenants    []Tenant
	// Cluster is nil for anyone but the operator.
	Cluster *api.Machines
}

// Tenant is a tenant's use and quota.
type Tenant struct {
	Name  string
	Quota api.Quota
	Held  api.Holdings
	Cores float64
	// StoredKnown says that Held.Stored was counted.
	StoredKnown bool
}

// ServeHTTP answers in the format and encoding that the request accepts.
func (s *Scrape) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	registry := prometheus.NewRegistry()
	registry.MustRegister(collector(s.collect)) // An empty registry takes any collector that describes nothing.
	promhttp.HandlerFor(registry, promhttp.HandlerOpts{}).ServeHTTP(w, r)
}

// collector describes nothing, since its labels depend on the request.
type collector func(scope)

func (collector) Describe(chan<- *prometheus.Desc) {}

func (c collector) Collect(to chan<- prometheus.Metric) { c(scope{to: to, sent: new(int)}) }

func (s *Scrape) collect(root scope) {
	byTenant := map[string]*int{}
	for i := range s.Topologies {
		t := &s.Topologies[i]
		if byTenant[t.Tenant] == nil {
			byTenant[t.Tenant] = new(int)
		}
		t.collect(scope{to: root.to, sent: byTenant[t.Tenant]}, s.Detail)
	}
	for _, t := range s.Tenants {
		t.collect(root.with("tenant", t.Name))
	}
	if s.Cluster != nil {
		root.gauge("cluster_has_leader", "1 if a nimbus is scheduling.", truth(s.Cluster.Leader != ""))
		for _, m := range s.Cluster.Machines {
			collectMachine(root.with("machine", m.Name), m)
		}
	}
}

func (t Tenant) collect(s scope) {
	resource := func(name string, used, quota float64, known bool) {
		if known {
			s.with("resource", name).gauge("tenant_used", "What counts against a tenant's quota.", used)
		}
		if quota > 0 {
			s.with("resource", name).gauge("tenant_quota", "A tenant's quota, if it has one.", quota)
		}
	}
	resource("cpu_cores", t.Cores, t.Quota.CPU, true)
	resource("memory_bytes", float64(t.Held.Memory), float64(t.Quota.Memory), true)
	resource("workers", float64(t.Held.Workers), float64(t.Quota.Workers), true)
	resource("topologies", float64(t.Held.Topologies), float64(t.Quota.Topologies), true)
	resource("stored_bytes", float64(t.Held.Stored), float64(t.Quota.Stored), t.StoredKnown)
}

func collectMachine(s scope, m api.Machine) {
	s.state("machine_state", "1 for the state that a machine is in.", m.State,
		api.MachineReady, api.MachineDraining, api.MachineDrained, api.MachineLeaving, api.MachineDown)
	if m.State == api.MachineDown {
		return
	}
	s.gauge("machine_cores", "Cores that a machine offers.", m.CPUs)
	s.gauge("machine_free_cores", "Cores that are idle, to a tenth of the whole.", m.FreeCPUs)
	s.gauge("machine_memory_bytes", "Memory that a machine offers.", float64(m.Memory))
	s.gauge("machine_free_memory_bytes", "Memory that is available.", float64(m.FreeMemory))
	s.gauge("machine_workers", "Workers that are placed on a machine.", float64(m.Workers))
	if m.MaxWorkers > 0 {
		s.gauge("machine_max_workers", "The most workers that a machine takes, if it has a limit.", float64(m.MaxWorkers))
	}
}

// scope sends series that share some labels.
type scope struct {
	to            chan<- prometheus.Metric
	names, values []string
	// sent counts the series of this scope, and of those that it was made from or into.
	sent *int
}

func (s scope) with(name, value string) scope {
	return scope{s.to, append(slices.Clip(s.names), name), append(slices.Clip(s.values), value), s.sent}
}

func (s scope) describe(name, help string) *prometheus.Desc {
	return prometheus.NewDesc("shamal_"+name, help, s.names, nil)
}

// send leaves out a series that cannot be made, so that one tenant's cannot spoil a scrape of all.
func (s scope) send(series prometheus.Metric, err error) {
	if err == nil {
		s.to <- series
		*s.sent++
	}
}

func (s scope) gauge(name, help string, value float64) {
	s.send(prometheus.NewConstMetric(s.describe(name, help), prometheus.GaugeValue, value, s.values...))
}

func (s scope) counter(name, help string, value float64) {
	s.send(prometheus.NewConstMetric(s.describe(name, help), prometheus.CounterValue, value, s.values...))
}

// state has a series for each possible one, so that a change leaves no gap.
func (s scope) state(name, help, now string, possible ...string) {
	for _, state := range possible {
		s.with("state", state).gauge(name, help, truth(state == now))
	}
}

func truth(holds bool) float64 {
	if holds {
		return 1
	}
	return 0
}
