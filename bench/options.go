//go:build linux

package main

import (
	"cmp"
	"errors"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
)

type options struct {
	root                  workspace
	out, chart, binary    string
	workloads, contenders []string
	workers, rates        []int
	rounds                int
	scale                 float64
	warmUp, latencyTime   time.Duration
	thorough              bool
	java, javaFlags       string
	// runArgs follow the flags, and go to `shamal run`.
	runArgs []string
}

var setsAckers = regexp.MustCompile(`^(--set=)?ackers=`)

func readOptions(args []string) (*options, error) {
	dir, err := os.Getwd()
	if err != nil {
		return nil, err
	}
	o := &options{root: workspace(dir), contenders: []string{nameRust, nameGo, nameStorm, nameFlink}, workers: []int{1, 2}, rates: []int{2000}}
	for _, w := range workloads() {
		o.workloads = append(o.workloads, w.name)
	}
	flags := flag.NewFlagSet("bench", flag.ExitOnError)
	flags.StringVar(&o.out, "out", "", "the JSON `file` to write (default bench/out/results.json)")
	flags.StringVar(&o.chart, "chart", "", "the SVG `file` to write (default bench/out/chart.svg)")
	flags.StringVar(&o.binary, "shamal", "", "a shamal `binary` to measure, in place of the checkout's")
	flags.Func("workloads", "some of "+strings.Join(o.workloads, ","), someOf(&o.workloads))
	flags.Func("contenders", "some of "+strings.Join(o.contenders, ",")+", and plain", someOf(&o.contenders, namePlain))
	flags.Func("workers", "1, 2 or 1,2", numbers(&o.workers, 2))
	flags.Func("rates", "lines a second for latency, besides half of Storm's top rate (default 2000)", numbers(&o.rates, 1_000_000))
	flags.IntVar(&o.rounds, "rounds", 3, "counted passes of each contender")
	flags.Float64Var(&o.scale, "scale", 1, "multiplies the size of the inputs")
	flags.DurationVar(&o.warmUp, "warm-up", 16*time.Second, "how long a new JVM may work before its JIT is taken to be warm")
	flags.DurationVar(&o.latencyTime, "latency-time", time.Second, "how long each pass at a fixed rate is timed")
	flags.BoolVar(&o.thorough, "thorough", false, "new JVMs for each workload, and all settings and rates in every race")
	flags.StringVar(&o.java, "java", "java", "the `JVM` that runs the peers")
	flags.StringVar(&o.javaFlags, "java-flags", "-XX:+UseParallelGC -Xmx1g", "its `flags`")
	_ = flags.Parse(args) // It exits at an error.
	if o.rounds < 1 || !(o.scale > 0) || o.latencyTime <= 0 {
		return nil, errors.New("-rounds, -scale and -latency-time must be above 0")
	}
	if _, err := os.Stat(o.root.path("peers", "pom.xml")); err != nil {
		return nil, fmt.Errorf("run it from the root of the checkout: %w", err)
	}
	// Latency is measured at half of the rate that word count finds.
	if slices.Contains(o.workloads, workloadLatency) && slices.Contains(o.contenders, nameStorm) {
		o.workloads = append(o.workloads, workloadWords)
	}
	o.runArgs = flags.Args()
	// With no ackers the report counts every message as acked, so nothing later would notice.
	if slices.ContainsFunc(o.runArgs, setsAckers.MatchString) {
		return nil, errors.New("ackers cannot be set, since the figures are reported as acked; word count has an unacked row")
	}
	o.out, o.chart = cmp.Or(o.out, o.root.path("out", "results.json")), cmp.Or(o.chart, o.root.path("out", "chart.svg"))
	if err := os.MkdirAll(o.root.path("out"), 0o755); err != nil {
		return nil, err
	}
	for _, file := range []string{o.out, o.chart} {
		if _, err := os.Stat(filepath.Dir(file)); err != nil {
			return nil, fmt.Errorf("cannot write %s: %w", file, err)
		}
	}
	o.binary, err = filepath.Abs(cmp.Or(o.binary, o.root.binary()))
	return o, err
}

// someOf narrows a list to the names given. An empty value leaves it, as make's unset variables need.
func someOf(list *[]string, extra ...string) func(string) error {
	known := slices.Concat(*list, extra)
	return func(value string) error {
		if value == "" {
			return nil
		}
		names := strings.Split(value, ",")
		for _, name := range names {
			if !slices.Contains(known, name) {
				return fmt.Errorf("%q is not one of %s", name, strings.Join(known, ", "))
			}
		}
		*list = slices.DeleteFunc(slices.Clone(known), func(name string) bool { return !slices.Contains(names, name) })
		return nil
	}
}

func numbers(list *[]int, most int) func(string) error {
	return func(value string) error {
		*list = nil
		for field := range strings.SplitSeq(value, ",") {
			n, err := strconv.Atoi(field)
			if err != nil || n < 1 || n > most {
				return fmt.Errorf("%q is not a number from 1 to %d", field, most)
			}
			*list = append(*list, n)
		}
		slices.Sort(*list)
		*list = slices.Compact(*list)
		return nil
	}
}
