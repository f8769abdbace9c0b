package cluster_test

import (
	"testing"
	"time"

	"github.com/shamal-stream/shamal/internal/api"
)

// It wants a machine that is otherwise idle, with two cores or more:
//
//	go test ./test/cluster -run '^$' -bench FollowingAdvice -benchtime 1x -v
//
// Each plant has a twin that stays as planted, and the two take turns to be active.
func BenchmarkFollowingAdvice(b *testing.B) {
	const rounds, window = 3, 1500 * time.Millisecond
	s, _ := newServer(b, "--memory", "64GiB")
	for _, p := range plants {
		b.Run(p.kind, func(b *testing.B) {
			s, twin := s.in(b), p.kind+"-twin"
			s.run("deploy", s.toilFile(twin, p.file), "--inactive")
			defer s.run("kill", twin, "--now")
			s.run("deploy", s.toilFile(p.kind, p.file))
			defer s.run("kill", p.kind, "--now")
			s.measured(p.kind, 4)
			b.Log("\n" + s.run("advise", p.kind).stdout)
			if kind := s.advice(p.kind).Kind; kind != p.kind {
				b.Fatalf("the advice is %s; is the machine idle?", kind)
			}
			s.followAdvice(p.kind)
			s.run("deactivate", p.kind)
			var before, after float64
			for range rounds * b.N {
				before += s.throughput(twin, window)
				after += s.throughput(p.kind, window)
			}
			b.ReportMetric(before/float64(rounds*b.N), "before-msg/s")
			b.ReportMetric(after/float64(rounds*b.N), "after-msg/s")
			b.ReportMetric(after/before, "gain")
			b.ReportMetric(0, "ns/op")
		})
	}
}

// throughput activates a topology for a while. It counts from a flow that has begun, and so has filled its queues.
func (s *site) throughput(name string, window time.Duration) float64 {
	resting := s.status(name).Spouts["numbers"].Acked
	s.run("activate", name)
	defer s.run("deactivate", name)
	s.awaitStatus(name, "a flow", func(status api.Status) bool { return status.Spouts["numbers"].Acked > resting+100 })
	var first, last api.Metrics
	s.must(s.get("/topologies/"+name+"/metrics", &first))
	time.Sleep(window)
	s.must(s.get("/topologies/"+name+"/metrics", &last))
	return float64(last.Components[0].Total.Acked-first.Components[0].Total.Acked) / last.Time.Sub(first.Time).Seconds()
}
