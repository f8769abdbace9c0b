package otlp

import (
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"strings"
	"time"

	commonpb "go.opentelemetry.io/proto/otlp/common/v1"
	resourcepb "go.opentelemetry.io/proto/otlp/resource/v1"
	tracepb "go.opentelemetry.io/proto/otlp/trace/v1"

	"github.com/shamal-stream/shamal/internal/api"
	"github.com/shamal-stream/shamal/internal/measure"
	"github.com/shamal-stream/shamal/internal/traces"
)

func resourceSpans(source *Source, release string, spans []*tracepb.Span) []*tracepb.ResourceSpans {
	attributes := []*commonpb.KeyValue{text("service.name", source.Topology)}
	if source.Tenant != "" {
		attributes = append(attributes, text("service.namespace", source.Tenant))
	}
	return []*tracepb.ResourceSpans{{
		Resource:   &resourcepb.Resource{Attributes: attributes},
		ScopeSpans: []*tracepb.ScopeSpans{{Scope: &commonpb.InstrumentationScope{Name: "shamal", Version: release}, Spans: spans}},
	}}
}

// traceID starts with the message's id. The rest keeps a tenant's spans out of another's
// traces, and is the part that samplers take for random.
func traceID(source *Source, message measure.ID) []byte {
	sum := sha256.Sum256(fmt.Appendf(nil, "%q %q %s", source.Tenant, source.Topology, message))
	return append(binary.BigEndian.AppendUint64(nil, uint64(message)), sum[:8]...)
}

// spanID takes edge 0 for a flight's own span.
func spanID(root, edge measure.ID) []byte {
	sum := sha256.Sum256(fmt.Append(nil, root, " ", edge))
	return sum[:8]
}

// spansOf has a span for a flight, and one for each of its hops. Replays are children of the
// message's first flight. Tuples are left out: a collector is no place for a tenant's data.
func spansOf(source *Source, e *ended, hops []measure.Hop) []*tracepb.Span {
	flight := e.flight
	if f := e.failure; flight == nil {
		flight = &measure.Flight{Message: f.Message, Root: f.Root, Number: f.Flight, Origin: f.Origin, Unsampled: true, Step: measure.Step{
			Component: f.Source, Worker: -1, Task: -1, Start: f.Time, End: f.Time, Outcome: f.Cause, Error: f.Error,
		}}
	}
	tree, id := traces.Tree(*flight, hops), traceID(source, flight.Message)
	spans := make([]*tracepb.Span, len(tree))
	for i, node := range tree {
		spans[i] = spanOf(node)
		if spans[i].TraceId, spans[i].SpanId = id, spanID(flight.Root, node.Edge); node.Parent >= 0 {
			spans[i].ParentSpanId = spans[node.Parent].SpanId
		}
	}
	top := spans[0]
	if top.Kind = tracepb.Span_SPAN_KIND_PRODUCER; flight.Root != flight.Message {
		top.ParentSpanId = spanID(flight.Message, 0)
	}
	top.Attributes = append(top.Attributes, text("shamal.message", flight.Message.String()), number("shamal.flight", flight.Number), truth("shamal.sampled", !flight.Unsampled))
	if flight.Origin != "" {
		top.Attributes = append(top.Attributes, text("shamal.origin", flight.Origin))
	}
	if e.failure != nil {
		top.Attributes = append(top.Attributes, failureAttributes(e.failure)...)
	}
	return spans
}

func spanOf(n api.Node) *tracepb.Span {
	if n.Start.IsZero() { // Its record is missing.
		n.Start = n.Sent
	}
	span := &tracepb.Span{
		Name: valid(n.Component), Kind: tracepb.Span_SPAN_KIND_CONSUMER, StartTimeUnixNano: nanoseconds(n.Start),
		EndTimeUnixNano: max(nanoseconds(n.Start), nanoseconds(n.End)), Attributes: []*commonpb.KeyValue{text("shamal.outcome", n.Outcome)},
	}
	if n.Task >= 0 {
		span.Attributes = append(span.Attributes, number("shamal.task", n.Task))
	}
	if n.Worker >= 0 {
		span.Attributes = append(span.Attributes, number("shamal.worker", n.Worker))
	}
	if n.More > 0 {
		span.Attributes = append(span.Attributes, number("shamal.more_children", n.More))
	}
	if n.Outcome != measure.Acked && n.Outcome != traces.Unknown {
		span.Status = &tracepb.Status{Code: tracepb.Status_STATUS_CODE_ERROR, Message: valid(n.Error)}
	}
	return span
}

func failureAttributes(f *measure.Failure) []*commonpb.KeyValue {
	all := []*commonpb.KeyValue{number("shamal.attempt", f.Attempt), truth("shamal.dead_letter", f.DeadLetter)}
	if f.Component != "" {
		all = append(all, text("shamal.failed_in", f.Component))
	}
	if f.Module != "" {
		all = append(all, text("shamal.module", f.Module))
	}
	if !f.NextRetry.IsZero() {
		all = append(all, text("shamal.next_retry", f.NextRetry.Format(time.RFC3339Nano)))
	}
	return all
}

func nanoseconds(t time.Time) uint64 {
	if t.IsZero() {
		return 0
	}
	return uint64(t.UnixNano())
}

// valid keeps one guest's bytes from spoiling a request: protobuf refuses any string that is not UTF-8.
func valid(s string) string { return strings.ToValidUTF8(s, "\ufffd") }

func text(key, value string) *commonpb.KeyValue {
	return &commonpb.KeyValue{Key: key, Value: &commonpb.AnyValue{Value: &commonpb.AnyValue_StringValue{StringValue: valid(value)}}}
}

func number(key string, value int) *commonpb.KeyValue {
	return &commonpb.KeyValue{Key: key, Value: &commonpb.AnyValue{Value: &commonpb.AnyValue_IntValue{IntValue: int64(value)}}}
}

func truth(key string, value bool) *commonpb.KeyValue {
	return &commonpb.KeyValue{Key: key, Value: &commonpb.AnyValue{Value: &commonpb.AnyValue_BoolValue{BoolValue: value}}}
}
