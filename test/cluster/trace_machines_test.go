//go:build toolchains && linux

package cluster_test

import (
	"strings"
	"testing"

	"github.com/shamal-stream/shamal/internal/otlp/otlptest"
)

func TestAMessageIsExportedAsOneTraceAcrossMachines(t *testing.T) {
	t.Parallel()
	collector, f := otlptest.New(t), newFleet(newSite(t), newEnsemble(newSite(t)))
	f.nimbus("nimbus", longLease)
	for _, name := range []string{"a", "b"} {
		f.supervisor(name, longLease, "--max-workers=1", "--otlp-endpoint", collector.URL)
	}
	id := f.traceReplayExample().ID.String()
	f.await("seven spans", func() bool { return len(collector.Spans()) >= 7 })
	if got, want := collector.Outline(), "A!(B(C!) A(B(C(D))))"; got != want {
		t.Errorf("the spans are %s, want %s", got, want)
	}
	for _, span := range collector.Spans() {
		if !strings.HasPrefix(span.Trace, id) || span.Attributes["shamal.worker"] == "" || span.Attributes["service.namespace"] != "default" {
			t.Errorf("a span of message %s is %+v", id, span)
		}
	}
}
