//go:build linux

package main

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
)

const (
	nameRust  = "rust"
	nameGo    = "go"
	nameStorm = "storm"
	nameFlink = "flink"
	namePlain = "plain"
)

var titles = map[string]string{
	nameRust: "Shamal, Rust", nameGo: "Shamal, Go", nameStorm: "Storm", nameFlink: "Flink", namePlain: "Plain Go",
}

// session is one run of the benchmark.
type session struct {
	*options
	// isolated says that loopback is the only network.
	isolated bool
	scratch  string
	text     []string
	who      map[string]contender
	// absent has the reason for each contender that cannot run at all.
	absent  map[string]string
	results results
}

func (s *session) open(ctx context.Context) error {
	root, err := output(command(ctx, "go", "env", "GOROOT"))
	if err != nil {
		return err
	}
	if s.text, err = readLines(filepath.Join(root, "src", "testdata", "Isaac.Newton-Opticks.txt")); err != nil {
		return err
	}
	s.who, s.absent = map[string]contender{}, map[string]string{}
	s.results.Setup = map[string]string{
		"cpu": procValue("/proc/cpuinfo", "model name"), "cores": fmt.Sprint(runtime.NumCPU()), "go": runtime.Version(),
		"rounds": fmt.Sprint(s.rounds), "scale": fmt.Sprint(s.scale),
	}
	if len(s.runArgs) > 0 {
		s.results.Setup["shamal run"] = strings.Join(s.runArgs, " ")
	}
	for _, name := range s.contenders {
		if reason, err := os.ReadFile(s.root.failure(name)); err == nil {
			s.absent[name] = string(reason)
		} else if s.who[name], err = s.contender(ctx, name); err != nil {
			s.absent[name] = err.Error()
		}
	}
	if s.absent[nameStorm]+s.absent[nameFlink] != "" && s.who[namePlain] == nil {
		s.contenders = append(s.contenders, namePlain)
		s.who[namePlain], err = s.contender(ctx, namePlain)
	}
	return err
}

func (s *session) contender(ctx context.Context, name string) (contender, error) {
	if name == nameRust || name == nameGo {
		return &shamal{binary: s.binary, modules: s.root.modules(), lang: name, dir: s.scratch, args: s.runArgs}, nil
	}
	p := &peer{logPath: s.root.path("out", name+".log"), launch: func() *exec.Cmd { return copyOfSelf(ctx, rolePlain) }}
	if err := os.WriteFile(p.logPath, nil, 0o644); err != nil || name == namePlain {
		return p, err
	}
	classPath, version, err := s.root.classPath(name)
	if err != nil {
		return nil, err
	}
	about, err := output(command(ctx, s.java, "--version"))
	if err != nil {
		return nil, err
	}
	jdk, _, _ := strings.Cut(about, "\n")
	s.results.Setup[name], s.results.Setup["java"] = version, jdk+" "+s.javaFlags
	args := append(strings.Fields(s.javaFlags),
		"-XX:-UseDynamicNumberOfCompilerThreads", "-Djava.io.tmpdir="+s.scratch, "-Djava.net.preferIPv4Stack=true", fmt.Sprint("-Dbench.tcp=", s.isolated),
		"-cp", classPath, fmt.Sprintf("bench.%s.%sPeer", name, titles[name]))
	p.launch = func() *exec.Cmd {
		cmd := command(ctx, s.java, args...)
		cmd.Dir = s.scratch
		return cmd
	}
	return p, nil
}

func (s *session) stopPeers() {
	for _, who := range s.who {
		if p, ok := who.(*peer); ok {
			p.stop()
		}
	}
}

// cannot says why a contender cannot do a job, if it cannot.
func (s *session) cannot(name string, j job) string {
	switch {
	case j.Rate > 0 && (name == nameFlink || name == namePlain):
		return "has no acks, so nothing says when a message is complete"
	case j.Workers > 1 && name == namePlain:
		return "is one process"
	case j.Workers > 1 && name == nameStorm && !s.isolated:
		return "cannot be kept to loopback without a network namespace"
	}
	return ""
}

func (s *session) enter(l label, j job, in *input) *entry {
	j.Input, j.Messages = in.path, in.messages
	e := &entry{
		row: &row{label: l, Messages: in.messages, Units: in.units, Rate: j.Rate, Missing: cmp.Or(s.absent[l.Contender], s.cannot(l.Contender, j))},
		who: s.who[l.Contender], job: j, input: in, candidates: candidates(l.Contender, j),
	}
	if s.thorough {
		return e
	}
	e.candidates = e.candidates[:min(len(e.candidates), usualCandidates)]
	// Every change of settings costs Storm a new topology, so it keeps what won at the same rate and workers.
	tuned := slices.IndexFunc(s.results.Rows, func(r *row) bool {
		return r.Rate == j.Rate && r.Workers == j.Workers && r.Contender == nameStorm && r.Missing == ""
	})
	if l.Contender == nameStorm && tuned >= 0 {
		e.candidates = e.candidates[s.results.Rows[tuned].Choice:][:1]
	}
	return e
}

func (s *session) everyone(workload, variant string, j job, in *input) (entries []*entry) {
	for _, name := range s.contenders {
		entries = append(entries, s.enter(label{workload, name, j.Workers, variant}, j, in))
	}
	return entries
}

// rustOnly is an entry for Shamal with Rust guests, if they were asked for.
func (s *session) rustOnly(workload, variant string, j job, in *input, changes settings) []*entry {
	if !slices.Contains(s.contenders, nameRust) {
		return nil
	}
	e := s.enter(label{workload, nameRust, j.Workers, variant}, j, in)
	e.candidates[0] = e.candidates[0].with(changes)
	return []*entry{e}
}

func (s *session) race(ctx context.Context, entries []*entry) error {
	if err := race(ctx, entries, s.rounds, s.warmUp); err != nil {
		return err
	}
	for _, e := range entries {
		s.results.Rows = append(s.results.Rows, e.row)
	}
	// Saving after each race keeps what a run that is cut short has measured.
	s.results.compare()
	if err := os.WriteFile(s.chart, []byte(chart(&s.results)), 0o644); err != nil {
		return err
	}
	return writeJSON(s.out, &s.results)
}
