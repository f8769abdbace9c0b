package advise

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/shamal-stream/shamal/internal/api"
)

const (
	// usefulCore is the least spare CPU that is worth another executor.
	usefulCore = 0.5
	// starved is the share of the CPU that they ask for, below which executors are queueing for cores.
	starved = 0.7
	// spent is the share of a machine or a quota that counts as all of it.
	spent = 0.9
)

// onCPU is for a component that computes, or waits for a core to do so.
func (s *study) onCPU(p *part) *api.Advice {
	each := fmt.Sprintf("a tuple takes it %s, with any wait for a core", duration((p.Recent.Busy-p.Recent.Waiting)/float64(max(p.Recent.Executed, 1))))
	if p.isSpout() {
		each = "it is seldom held back"
	}
	advice := &api.Advice{Kind: api.BottleneckCores, Component: p.Name, Evidence: s.slowEvidence(p, each)}
	if s.quotaLeft() < usefulCore {
		s.overQuota(advice, p)
		return advice
	}
	machine := s.machineOf(p.hardest.Worker)
	spare := s.spareCores(machine)
	advice.Evidence = append(advice.Evidence, s.machineText(machine))
	if asked, got := s.demand(machine), s.used(machine); got < starved*asked {
		spare = 0
		advice.Evidence = append(advice.Evidence, fmt.Sprintf("its executors there are ready to use %.1f cores, and get %.1f", asked, got))
	}
	if spare < usefulCore {
		s.overMachine(advice, p)
		return advice
	}
	for _, other := range s.machinesInUse() {
		if other != machine {
			spare += s.spareCores(other)
		}
	}
	executors := len(p.Executors) + int(math.Round(min(spare, s.quotaLeft(), float64((growth-1)*len(p.Executors)))))
	advice.Kind, advice.Summary = api.BottleneckCPU, p.label()+" is the bottleneck: it is bound by CPU."
	s.grow(advice, p, executors, 0, "There are cores to spare for them.")
	return advice
}

// spentCores is a topology that uses all the CPU it may, with no one component to blame.
func (s *study) spentCores() *api.Advice {
	p := s.busiest(func(p *part) bool { return p.Capacity > 0 && !p.waits() })
	if p == nil {
		return nil
	}
	advice := &api.Advice{Kind: api.BottleneckCores, Component: p.Name, Evidence: []string{s.busyText(p)}}
	if quota := s.room.CPUQuota; quota > 0 && s.quotaLeft() < (1-spent)*quota && (!s.isCalm() || s.usedInAll() > mostly*quota) {
		s.overQuota(advice, p)
		return advice
	}
	for _, machine := range s.machinesInUse() {
		if cores := s.machine(machine).Cores; cores > 0 && s.used(machine) > spent*cores {
			advice.Evidence = append(advice.Evidence, s.machineText(machine))
			s.overMachine(advice, p)
			return advice
		}
	}
	return nil
}

func (s *study) overQuota(advice *api.Advice, p *part) {
	advice.Summary = p.label() + " needs more CPU than the tenant's quota leaves."
	advice.Evidence = append(advice.Evidence, fmt.Sprintf("the quota is %g cores: this topology uses %.1f, and the tenant's others %.1f",
		s.room.CPUQuota, s.usedInAll(), s.room.CPUElsewhere))
	advice.Remedy = noMoreExecutors + ". Make it do less, or have the operator raise the quota with `shamal tenant update`."
}

// overMachine looks for cores on other machines.
func (s *study) overMachine(advice *api.Advice, p *part) {
	advice.Summary = p.label() + " needs more CPU, and its machine has no core to spare."
	advice.Remedy = noMoreExecutors + ". Make it do less, or add cores."
	inUse := s.machinesInUse()
	for _, m := range s.room.Machines {
		spare := min(s.spareCores(m.Name), s.quotaLeft())
		if s.room.Local || slices.Contains(inUse, m.Name) || spare < 2*usefulCore {
			continue
		}
		if s.room.ForOperator {
			advice.Evidence = append(advice.Evidence, fmt.Sprintf("machine %s has %.1f cores to spare", m.Name, spare))
		} else {
			advice.Evidence = append(advice.Evidence, "another machine has a core to spare")
		}
		if s.room.WorkersAtQuota {
			advice.Remedy = "Another worker would bring another machine's cores. Have the operator raise the tenant's quota with `shamal tenant update`."
			return
		}
		// Executors are dealt to workers in turn, so the new worker is sure of one only if each is.
		workers := len(s.Workers) + 1
		s.grow(advice, p, max(len(p.Executors)+1, workers), workers, "Add a worker too, which brings another machine's cores.")
		return
	}
}

func (s *study) machineOf(worker int) string {
	if worker < len(s.Workers) {
		return s.Workers[worker].Machine
	}
	return ""
}

func (s *study) machinesInUse() (names []string) {
	for _, w := range s.Workers {
		if !slices.Contains(names, w.Machine) {
			names = append(names, w.Machine)
		}
	}
	return names
}

// machine falls back on what its workers say of it.
func (s *study) machine(name string) Machine {
	if at := slices.IndexFunc(s.room.Machines, func(m Machine) bool { return m.Name == name }); at >= 0 {
		return s.room.Machines[at]
	}
	m := Machine{Name: name}
	for _, w := range s.Workers {
		if w.Machine == name {
			m.Cores = max(m.Cores, float64(w.Cores))
		}
	}
	return m
}

func (s *study) used(machine string) (cores float64) {
	for _, w := range s.Workers {
		if w.Machine == machine {
			cores += w.RecentCores
		}
	}
	return cores
}

func (s *study) usedInAll() (cores float64) {
	for _, w := range s.Workers {
		cores += w.RecentCores
	}
	return cores
}

// demand is the cores that a machine's executors would have used if none had waited for one.
// It shows the load of processes that the cluster knows nothing of.
func (s *study) demand(machine string) (cores float64) {
	for _, p := range s.parts {
		for _, e := range p.Executors {
			if s.machineOf(e.Worker) == machine && !p.waitsUnseen() {
				cores += s.share(e.Recent.Busy - e.Recent.Waiting)
			}
		}
	}
	return cores
}

func (s *study) spareCores(machine string) float64 {
	m := s.machine(machine)
	return max(0, m.Cores-m.Elsewhere-s.used(machine))
}

func (s *study) quotaLeft() float64 {
	if s.room.CPUQuota == 0 {
		return math.Inf(1)
	}
	return s.room.CPUQuota - s.room.CPUElsewhere - s.usedInAll()
}

func (s *study) machineText(name string) string {
	m, who := s.machine(name), ""
	if name != "" {
		who = "machine " + name
	}
	text := fmt.Sprintf("%s has %g cores: this topology uses %.1f", cmp.Or(who, "the machine"), m.Cores, s.used(name))
	if s.room.ForOperator {
		text += fmt.Sprintf(", and other work %.1f", m.Elsewhere)
	}
	return text
}
