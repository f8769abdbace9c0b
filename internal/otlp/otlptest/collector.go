// Package otlptest is a collector for tests, which decodes what it is sent over OTLP/HTTP.
package otlptest

import (
	"cmp"
	"encoding/hex"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"

	collectorpb "go.opentelemetry.io/proto/otlp/collector/trace/v1"
	commonpb "go.opentelemetry.io/proto/otlp/common/v1"
	tracepb "go.opentelemetry.io/proto/otlp/trace/v1"
	"google.golang.org/protobuf/proto"
)

// Span has its ids in hexadecimal, and its resource's attributes among its own.
type Span struct {
	Trace, ID, Parent, Name string
	Start, End              uint64
	Failed                  bool
	Error                   string
	Attributes              map[string]string
}

// Collector listens on loopback until its test ends.
type Collector struct {
	URL   string
	mu    sync.Mutex
	spans []Span
}

// New starts a Collector.
func New(t testing.TB) *Collector {
	c := &Collector{}
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		var request collectorpb.ExportTraceServiceRequest
		body, err := io.ReadAll(r.Body)
		if err != nil {
			return // The sender was stopped.
		}
		if err := proto.Unmarshal(body, &request); err != nil || r.URL.Path != "/v1/traces" || r.Header.Get("Content-Type") != "application/x-protobuf" {
			t.Errorf("the collector got %s at %s: %v", r.Header.Get("Content-Type"), r.URL, err)
		}
		for _, resource := range request.GetResourceSpans() {
			for _, scope := range resource.GetScopeSpans() {
				for _, span := range scope.GetSpans() {
					c.add(span, resource.GetResource().GetAttributes())
				}
			}
		}
	}))
	t.Cleanup(server.Close)
	c.URL = server.URL
	return c
}

func (c *Collector) add(s *tracepb.Span, resource []*commonpb.KeyValue) {
	span := Span{
		Trace: hex.EncodeToString(s.GetTraceId()), ID: hex.EncodeToString(s.GetSpanId()), Parent: hex.EncodeToString(s.GetParentSpanId()),
		Name: s.GetName(), Start: s.GetStartTimeUnixNano(), End: s.GetEndTimeUnixNano(), Attributes: map[string]string{},
		Failed: s.GetStatus().GetCode() == tracepb.Status_STATUS_CODE_ERROR, Error: s.GetStatus().GetMessage(),
	}
	for _, pair := range slices.Concat(resource, s.GetAttributes()) {
		switch value := pair.GetValue().GetValue().(type) {
		case *commonpb.AnyValue_StringValue:
			span.Attributes[pair.GetKey()] = value.StringValue
		case *commonpb.AnyValue_IntValue:
			span.Attributes[pair.GetKey()] = fmt.Sprint(value.IntValue)
		case *commonpb.AnyValue_BoolValue:
			span.Attributes[pair.GetKey()] = fmt.Sprint(value.BoolValue)
		}
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.spans = append(c.spans, span)
}

// Spans has all that have come, in order.
func (c *Collector) Spans() []Span {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.Clone(c.spans)
}

// Outline draws the spans that descend from a root, as "A!(B C)", where ! marks an error.
func (c *Collector) Outline() string {
	spans := c.Spans()
	slices.SortStableFunc(spans, func(a, b Span) int { return cmp.Compare(a.Start, b.Start) })
	var below func(parent Span) string
	below = func(parent Span) string {
		var parts []string
		for _, s := range spans {
			if s.Parent != parent.ID || parent.ID != "" && s.Trace != parent.Trace {
				continue
			}
			part := s.Name
			if s.Failed {
				part += "!"
			}
			if children := below(s); children != "" {
				part += "(" + children + ")"
			}
			parts = append(parts, part)
		}
		return strings.Join(parts, " ")
	}
	return below(Span{})
}
