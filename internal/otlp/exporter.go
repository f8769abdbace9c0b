// Package otlp sends traced messages to an OpenTelemetry collector, over OTLP/HTTP.
// It does not know how a question reaches another machine.
//
// A hop knows neither its message nor its parent, so the machine of a message's
// source exports the whole tree, once it has asked the others for their hops.
package otlp

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"sync"
	"time"

	"go.opentelemetry.io/otel/exporters/otlp/otlptrace"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracehttp"
	tracepb "go.opentelemetry.io/proto/otlp/trace/v1"
	"go.uber.org/zap"

	"github.com/shamal-stream/shamal/internal/measure"
	"github.com/shamal-stream/shamal/internal/traces"
)

const (
	// settleTime lets a flight's hops reach their machines' stores, which takes a heartbeat.
	settleTime = time.Second
	// maxWaiting bounds the flights of one source, so that a flood of one topology costs the others nothing.
	maxWaiting = 2048
	// These bound one question, and one request.
	flightsAtOnce, spansAtOnce = 128, 1024
	// closeLimit is how long a collector can hold up the end of a process.
	closeLimit = 2 * time.Second
	warnPeriod = time.Minute
)

// Source is a topology's workers on this machine.
type Source struct {
	// Tenant is empty outside a cluster.
	Tenant, Topology string
	// Ask reaches every machine that has a worker of the topology.
	Ask traces.Ask
}

// ended is a flight that waits to be exported. It has one of its records, or both.
type ended struct {
	root    measure.ID
	due     time.Time
	flight  *measure.Flight
	failure *measure.Failure
}

// queue is oldest first.
type queue struct {
	flights []*ended
	byRoot  map[measure.ID]*ended
}

// Exporter sends in the background, and drops what the collector does not take.
type Exporter struct {
	client  otlptrace.Client
	release string
	log     *zap.Logger
	closing chan struct{}
	abort   context.CancelFunc
	sender  sync.WaitGroup

	mu      sync.Mutex
	waiting map[*Source]*queue
	// dropped counts the flights lost since the last warning, and cause is why the latest was.
	dropped int
	cause   error
}

var errBehind = errors.New("they come faster than the collector takes them")

// ParseEndpoint returns the URL to post to. One without a path gets OTLP's usual one.
func ParseEndpoint(text string) (string, error) {
	u, err := url.Parse(text)
	switch {
	case err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Hostname() == "":
		return "", errors.New("it is not an http:// or https:// URL; give a collector's, such as http://127.0.0.1:4318")
	case u.User != nil || u.RawQuery != "" || u.Fragment != "":
		return "", errors.New("it has a user, a query or a fragment; give credentials in OTEL_EXPORTER_OTLP_HEADERS")
	case u.Path == "" || u.Path == "/":
		u.Path = "/v1/traces"
	}
	return u.String(), nil
}

// Start takes an endpoint from ParseEndpoint, and connects to nothing yet. Close must follow.
func Start(endpoint, release string, log *zap.Logger) (*Exporter, error) {
	client := otlptracehttp.NewClient(otlptracehttp.WithEndpointURL(endpoint), otlptracehttp.WithRetry(otlptracehttp.RetryConfig{
		Enabled: true, InitialInterval: 250 * time.Millisecond, MaxInterval: 2 * time.Second, MaxElapsedTime: 10 * time.Second,
	}))
	if err := client.Start(context.Background()); err != nil {
		return nil, fmt.Errorf("cannot export traces to %s: %w", endpoint, err)
	}
	ctx, abort := context.WithCancel(context.Background())
	e := &Exporter{client: client, release: release, log: log, closing: make(chan struct{}), abort: abort, waiting: map[*Source]*queue{}}
	e.sender.Go(func() { e.keepSending(ctx) })
	return e, nil
}

// Close sends what is waiting, if the collector takes it soon.
func (e *Exporter) Close() {
	close(e.closing)
	defer time.AfterFunc(closeLimit, e.abort).Stop()
	e.sender.Wait()
	e.abort()
	_ = e.client.Stop(context.Background()) // It fails only if its context has ended.
}

// Add queues the flights that have ended, and never waits for the network. The hops must go to the source's Store.
func (e *Exporter) Add(source *Source, events measure.Events) {
	failures, flights := traces.Bounded(events)
	e.mu.Lock()
	defer e.mu.Unlock()
	for _, f := range flights {
		e.place(source, f.Root).flight = &f
	}
	for _, f := range failures {
		e.place(source, f.Root).failure = &f
	}
}

func (e *Exporter) place(source *Source, root measure.ID) *ended {
	q := e.waiting[source]
	if q == nil {
		q = &queue{byRoot: map[measure.ID]*ended{}}
		e.waiting[source] = q
	}
	if known := q.byRoot[root]; known != nil {
		return known
	}
	next := &ended{root: root, due: time.Now().Add(settleTime)}
	if len(q.flights) < maxWaiting {
		q.flights, q.byRoot[root] = append(q.flights, next), next
	} else {
		e.dropped, e.cause = e.dropped+1, errBehind
	}
	return next
}

// take has some of each source's flights that are due by then.
func (e *Exporter) take(then time.Time) map[*Source][]*ended {
	e.mu.Lock()
	defer e.mu.Unlock()
	taken := map[*Source][]*ended{}
	for source, q := range e.waiting {
		for _, next := range q.flights[:min(len(q.flights), flightsAtOnce)] {
			if !next.due.After(then) {
				taken[source] = append(taken[source], next)
				delete(q.byRoot, next.root)
			}
		}
		if q.flights = slices.Delete(q.flights, 0, len(taken[source])); len(q.flights) == 0 {
			delete(e.waiting, source)
		}
	}
	return taken
}

func (e *Exporter) keepSending(ctx context.Context) {
	ticker := time.NewTicker(settleTime / 2)
	defer ticker.Stop()
	var warned time.Time
	for last := false; !last; {
		var then time.Time
		select {
		case <-ticker.C:
			then = time.Now()
		case <-e.closing:
			then, last = time.Now().Add(settleTime), true
		}
		for taken := e.take(then); len(taken) > 0; taken = e.take(then) {
			for source, flights := range taken {
				e.send(ctx, source, flights)
			}
		}
		if (last || time.Since(warned) >= warnPeriod) && e.warnOfDrops() {
			warned = time.Now()
		}
	}
}

func (e *Exporter) send(ctx context.Context, source *Source, flights []*ended) {
	hops, err := hopsOf(ctx, source, flights)
	var spans []*tracepb.Span
	sent := 0
	for i := 0; i < len(flights) && err == nil; i++ {
		if spans = append(spans, spansOf(source, flights[i], hops[flights[i].root])...); len(spans) >= spansAtOnce || i == len(flights)-1 {
			if err = e.client.UploadTraces(ctx, resourceSpans(source, e.release, spans)); err == nil {
				sent, spans = i+1, nil
			}
		}
	}
	if err != nil {
		e.mu.Lock()
		defer e.mu.Unlock()
		e.dropped, e.cause = e.dropped+len(flights)-sent, err
	}
}

// hopsOf is by root. A machine that does not answer leaves steps whose outcome is unknown.
func hopsOf(ctx context.Context, source *Source, flights []*ended) (map[measure.ID][]measure.Hop, error) {
	var q traces.Question
	for _, f := range flights {
		if f.flight != nil && !f.flight.Unsampled {
			q.Roots = append(q.Roots, f.root)
		}
	}
	hops := map[measure.ID][]measure.Hop{}
	if len(q.Roots) == 0 {
		return hops, nil
	}
	answers, _, err := source.Ask(ctx, q)
	for _, a := range answers {
		for _, hop := range a.Hops {
			hops[hop.Root] = append(hops[hop.Root], hop)
		}
	}
	return hops, err
}

func (e *Exporter) warnOfDrops() bool {
	e.mu.Lock()
	dropped, cause := e.dropped, e.cause
	e.dropped = 0
	e.mu.Unlock()
	if dropped > 0 {
		e.log.Warn("traces were not exported", zap.Int("flights", dropped), zap.String("error", fmt.Sprintf("%.500s", cause)))
	}
	return dropped > 0
}
