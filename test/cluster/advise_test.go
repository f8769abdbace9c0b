package cluster_test

import (
	"encoding/json"
	"fmt"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/shamal-stream/shamal/internal/api"
)

// plant is a topology with one bottleneck.
type plant struct {
	kind, component string
	// file lacks its name, and has TOIL for the module.
	file string
}

var plants = []plant{
	{api.BottleneckCPU, "work", `max_pending: 256
spouts: {numbers: {uses: generate}}
bolts:
  relay: {uses: filter, config: {where: n >= 0}, inputs: [{from: numbers}]}
  work: {module: TOIL, env: {COMPUTE: "1"}, inputs: [{from: relay}]}
`},
	// Its tuples are large enough to fill the queues, and so to block what is upstream.
	{api.BottleneckIO, "work", `spouts: {numbers: {uses: generate, config: {fields: {padding: ` + strings.Repeat("x", 2000) + `}}}}
bolts:
  relay: {uses: filter, config: {where: n >= 0}, inputs: [{from: numbers}]}
  work: {module: TOIL, inputs: [{from: relay}]}
`},
	{api.BottleneckHotKey, "work", `max_pending: 256
spouts: {numbers: {uses: generate}}
bolts:
  relay: {uses: map, config: {fields: {user: 'n % 10 == 0 ? string(n) : "star\u202e"'}}, inputs: [{from: numbers}]}
  work: {module: TOIL, parallelism: 4, inputs: [{from: relay, grouping: fields, fields: [user]}]}
`},
	{api.BottleneckMaxPending, "numbers", `max_pending: 2
spouts: {numbers: {uses: generate}}
bolts:
  work: {module: TOIL, parallelism: 8, inputs: [{from: numbers}]}
`},
}

func (s *site) toilFile(name, text string) string {
	module := fmt.Sprintf("%q", filepath.Join(repoRoot, "test", "cluster", "testdata", "toil.wasm"))
	return s.write(name+"'s file.yaml", "name: "+name+"\n"+strings.ReplaceAll(text, "TOIL", module))
}

// measured returns the first figures that span that many seconds of flow.
func (s *site) measured(name string, seconds float64) api.Metrics {
	s.t.Helper()
	return awaitAnswer(s, "/topologies/"+name+"/metrics", "a flow to measure", func(m api.Metrics) bool {
		spout := m.Components[0].Recent
		return m.Seconds >= seconds && spout.Acked > 0 && spout.Busy+spout.Blocked+spout.Capped > 0.75*m.Seconds
	})
}

func (s *site) advice(name string) (advice api.Advice) {
	s.t.Helper()
	s.must(json.Unmarshal([]byte(s.run("advise", name, "--json").stdout), &advice))
	return advice
}

// followAdvice gives a shell the last line that advise prints.
func (s *site) followAdvice(name string) {
	s.t.Helper()
	printed := strings.Split(strings.TrimSpace(s.run("advise", name).stdout), "\n")
	line := printed[len(printed)-1]
	if !strings.HasPrefix(line, "  shamal ") {
		s.t.Fatalf("advise printed no command:\n%s", strings.Join(printed, "\n"))
	}
	shell := exec.CommandContext(s.t.Context(), "/bin/sh", "-c", line)
	shell.Dir, shell.Env = s.dir, slices.Concat(s.command(s.t.Context()).Env, []string{"PATH=" + buildDir})
	if output, err := shell.CombinedOutput(); err != nil {
		s.t.Fatalf("%s: %v\n%s", line, err, output)
	}
}

func TestAdviseNamesPlantedBottlenecks(t *testing.T) {
	t.Parallel()
	s, _ := newServer(t, "--memory", "64GiB")
	for _, p := range plants {
		s.run("deploy", s.toilFile(p.kind, p.file), "--no-wait")
	}
	named := map[string]api.Advice{}
	for _, p := range plants {
		s.measured(p.kind, 3)
		advice := s.advice(p.kind)
		t.Logf("%+v", advice)
		lacksCores := p.kind == api.BottleneckCPU && advice.Kind == api.BottleneckCores
		if named[p.kind] = advice; advice.Kind != p.kind && !lacksCores || advice.Component != p.component || len(advice.Evidence) < 2 {
			t.Fatalf("%s was planted in %s, and the figures are %+v", p.kind, p.component, s.measured(p.kind, 3))
		}
	}
	s.kindAgreesWithLoad(api.BottleneckCPU)
	s.run("kill", api.BottleneckCPU, "--now")

	if text := s.run("advise", api.BottleneckHotKey).stdout; !strings.Contains(text, `user = ["star\u202e"]`) || strings.Contains(text, "\u202e") {
		t.Errorf("the key is not shown as text:\n%s", text)
	}
	for name, followed := range map[string]func(api.Metrics) bool{
		api.BottleneckIO:         func(m api.Metrics) bool { return len(m.Components[2].Executors) == 4 },
		api.BottleneckHotKey:     func(m api.Metrics) bool { return m.Components[2].Inputs[0].Grouping == "partial-key" },
		api.BottleneckMaxPending: func(m api.Metrics) bool { return m.MaxPending == 64 },
	} {
		s.followAdvice(name)
		awaitAnswer(s, "/topologies/"+name+"/metrics", "the effect of "+named[name].Command, followed)
		s.run("kill", name, "--now")
	}
	s.says(s.failsWith(1, "advise", "absent"), `there is no topology "absent"`)
}

// kindAgreesWithLoad holds advice on a topology with one computing executor to what its machine has to spare.
// Other tests load the machine too, so it goes by a time at which the figures before and after say the same.
func (s *site) kindAgreesWithLoad(name string) {
	s.t.Helper()
	expected := func() string {
		m, others := s.measured(name, 3), 0.0
		for _, p := range plants[1:] {
			others += s.measured(p.kind, 3).Workers[0].RecentCores
		}
		w, work := m.Workers[0], m.Components[2]
		if w.RecentCores < 0.7*work.Capacity || float64(w.Cores)-others-w.RecentCores < 0.5 {
			return api.BottleneckCores
		}
		return api.BottleneckCPU
	}
	s.await("advice that agrees with the load", func() bool {
		before, advice, after := expected(), s.advice(name), expected()
		if !slices.Contains([]string{api.BottleneckCPU, api.BottleneckCores}, advice.Kind) || (advice.Kind == api.BottleneckCPU) != (advice.Rebalance != nil) {
			s.t.Fatalf("the advice is %+v", advice)
		}
		return before == after && advice.Kind == after
	})
}
