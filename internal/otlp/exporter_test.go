package otlp

import (
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"go.uber.org/goleak"
	"go.uber.org/zap"
	"go.uber.org/zap/zaptest/observer"

	"github.com/shamal-stream/shamal/internal/measure"
	"github.com/shamal-stream/shamal/internal/otlp/otlptest"
	"github.com/shamal-stream/shamal/internal/traces"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func start(t *testing.T, url string) (*Exporter, *observer.ObservedLogs) {
	t.Helper()
	endpoint, err := ParseEndpoint(url)
	if err != nil {
		t.Fatal(err)
	}
	core, logs := observer.New(zap.WarnLevel)
	e, err := Start(endpoint, "test", zap.New(core))
	if err != nil {
		t.Fatal(err)
	}
	return e, logs
}

func step(name, outcome string, second int64, children ...measure.ID) measure.Step {
	s := measure.Step{Component: name, Outcome: outcome, Start: time.Unix(second, 0), End: time.Unix(second+1, 0), Tuple: `{"card":"private"}`}
	for _, edge := range children {
		s.Children = append(s.Children, measure.Child{Edge: edge, Component: "unheard", Sent: s.End})
	}
	return s
}

func TestAMessageIsOneTraceWhateverOrderItsRecordsComeIn(t *testing.T) {
	collector, store := otlptest.New(t), traces.NewStore()
	e, logs := start(t, collector.URL)
	source := &Source{Tenant: "acme", Topology: "orders", Ask: store.Ask}
	failed := step("C", "error", 3)
	failed.Error = "not UTF-8: \xff"
	e.Add(source, measure.Events{Failures: []measure.Failure{
		{Message: 1, Root: 1, Flight: 1, Attempt: 1, Source: "A", Component: "C", Cause: "error", Module: "sha256:c0"},
		{Message: 1, Root: 2, Flight: 2, Source: "A", Cause: "lost", Time: time.Unix(10, 0)},
	}})
	e.Add(source, measure.Events{Flights: []measure.Flight{
		{Message: 1, Root: 3, Number: 3, Unsampled: true, Step: step("A", measure.Acked, 20)},
		{Message: 1, Root: 1, Number: 1, Step: step("A", "error", 1, 7)},
	}})
	store.Add(measure.Events{Hops: []measure.Hop{{Root: 1, Edge: 8, Step: failed}, {Root: 1, Edge: 7, Step: step("B", measure.Acked, 2, 8, 9)}}})
	e.Close()
	if got, want := collector.Outline(), "A!(B(C! unheard) A! A)"; got != want || logs.Len() > 0 {
		t.Fatalf("the spans are %s, want %s; the log has %v", got, want, logs.All())
	}
	for _, s := range collector.Spans() {
		a := s.Attributes
		if !strings.HasPrefix(s.Trace, measure.ID(1).String()) || a["service.name"] != "orders" || a["service.namespace"] != "acme" || s.End < s.Start || s.Start == 0 ||
			s.Name == "C" && s.Error != "not UTF-8: \ufffd" || s.Parent == "" && (a["shamal.failed_in"] != "C" || a["shamal.module"] != "sha256:c0") {
			t.Errorf("a span is %+v", s)
		}
		for key, value := range a {
			if strings.Contains(value, "private") {
				t.Errorf("%s has the tuple", key)
			}
		}
	}
}

func flood(count int) (events measure.Events) {
	for root := range measure.ID(count) {
		events.Flights = append(events.Flights, measure.Flight{Message: root, Root: root, Number: 1, Step: step("A", measure.Acked, 1)})
	}
	return events
}

func TestOneTenantNeitherJoinsNorCrowdsOutAnothersTraces(t *testing.T) {
	collector := otlptest.New(t)
	e, logs := start(t, collector.URL)
	e.Add(&Source{Tenant: "loud", Topology: "t", Ask: traces.NewStore().Ask}, flood(maxWaiting+5))
	e.Add(&Source{Tenant: "quiet", Topology: "t", Ask: traces.NewStore().Ask}, flood(1))
	e.Close()
	ids, quiet := map[string]bool{}, 0
	for _, s := range collector.Spans() {
		if ids[s.Trace] = true; s.Attributes["service.namespace"] == "quiet" {
			quiet++
		}
	}
	if len(ids) != maxWaiting+1 || quiet != 1 || logs.FilterField(zap.Int("flights", 5)).Len() != 1 {
		t.Errorf("%d traces came, %d of them the quiet tenant's; the log has %v", len(ids), quiet, logs.All())
	}
}

func TestACollectorThatHangsOrRefusesCostsOnlyTraces(t *testing.T) {
	for name, answer := range map[string]http.HandlerFunc{
		"hangs":   func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() },
		"refuses": func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusUnauthorized) },
	} {
		t.Run(name, func(t *testing.T) {
			reached := make(chan struct{}, 1)
			server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				_, _ = io.Copy(io.Discard, r.Body) // Only then does the server notice that the sender has gone.
				select {
				case reached <- struct{}{}:
				default:
				}
				answer(w, r)
			}))
			defer server.Close()
			e, logs := start(t, server.URL)
			source := &Source{Topology: "t", Ask: traces.NewStore().Ask}
			e.Add(source, flood(1))
			<-reached
			e.Add(source, flood(10*maxWaiting))
			e.mu.Lock()
			if q := e.waiting[source]; q != nil && max(len(q.flights), len(q.byRoot)) > maxWaiting {
				t.Errorf("%d flights wait", len(q.flights))
			}
			e.mu.Unlock()
			e.Close()
			var dropped int64
			for _, entry := range logs.All() {
				dropped += entry.ContextMap()["flights"].(int64)
			}
			if dropped != 10*maxWaiting+1 || logs.Len() > 2 {
				t.Errorf("the log counts %d dropped: %v", dropped, logs.All())
			}
		})
	}
}

func TestParseEndpoint(t *testing.T) {
	for text, want := range map[string]string{
		"http://127.0.0.1:4318": "http://127.0.0.1:4318/v1/traces", "https://[::1]/": "https://[::1]/v1/traces", "https://c.test/otlp": "https://c.test/otlp",
		"127.0.0.1:4318": "", "grpc://c.test": "", "http://": "", "http://me:hunter2@c.test": "", "http://c.test?key=hunter2": "",
	} {
		if got, err := ParseEndpoint(text); got != want || (err != nil) != (want == "") || err != nil && strings.Contains(err.Error(), "hunter2") {
			t.Errorf("ParseEndpoint(%q) = %q, %v; want %q", text, got, err, want)
		}
	}
}
