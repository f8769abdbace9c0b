//go:build toolchains

package kafka_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/shamal-stream/shamal/internal/component"
	"github.com/shamal-stream/shamal/internal/connector/connectortest"
)

func (tp topic) bolt(more string) sink {
	tp.t.Helper()
	return openBolt(tp.t, nil, "brokers: %q, topic: %s, timeout: 1m, %s", tp.Address, tp.name, more)
}

// records are all that the topic has at this moment.
func (tp topic) records() (records []*kgo.Record) {
	tp.t.Helper()
	ends, err := tp.Admin.ListEndOffsets(tp.t.Context(), tp.name)
	must(tp.t, err)
	count := 0
	for _, end := range ends[tp.name] {
		count += int(end.Offset)
	}
	if count > 0 {
		tp.Read(tp.t, tp.name, func(r *kgo.Record) bool { records = append(records, r); return len(records) < count })
	}
	return records
}

func (tp topic) values() (values []string) {
	for _, r := range tp.records() {
		values = append(values, string(r.Value))
	}
	return values
}

func rejected(t *testing.T, out *connectortest.Output, reasons map[component.ID]string) {
	t.Helper()
	equal(t, fmt.Sprint("the count of ", out.Fails), len(out.Fails), len(reasons))
	for _, fail := range out.Fails {
		equal(t, fail.Reason, []any{fail.Cause, reasons[fail.ID] != ""}, []any{component.Reject, true})
		says(t, fail.Reason, reasons[fail.ID])
	}
}

func TestBoltWritesInOrderAcrossShipmentsWithAnIdempotentProducer(t *testing.T) {
	t.Parallel()
	tp := newTopic(t, 1)
	tp.bolt("").writeAll(numbers(0, 50_000)...)
	if !slices.Equal(tp.values(), numbers(0, 50_000)) {
		t.Error("the topic does not have the tuples, once each and in order")
	}
	if id := tp.records()[0].ProducerID; id < 0 {
		t.Errorf("the producer's id is %d", id)
	}
}

func TestBoltWritesKeysHeadersAndTombstones(t *testing.T) {
	t.Parallel()
	tp := newTopic(t, 1)
	out := tp.bolt("format: raw, key_field: meta.key, headers: {from: shamal}, headers_field: meta.headers").write(
		`{"value":"one","meta":{"key":"k","headers":{"a":"b","n":5,"none":null}}}`,
		`{"value":"","meta":{"key":7,"headers":null}}`,
		`{"value":null,"meta":{"key":"","headers":{}}}`,
		`{"value":"dotted","meta.key":null,"meta.headers":{}}`,
		`{"value":"x","meta":{"headers":{}}}`,
		`{"value":"x","meta":{"key":"k","headers":[1]}}`,
		`{"value":5,"meta":{"key":"k","headers":{}}}`)
	rejected(t, out, map[component.ID]string{5: `no field "meta.key"`, 6: "not a map", 7: "neither text nor bytes"})
	show := func(b []byte) string {
		if b == nil {
			return "nil"
		}
		return quoted(string(b))
	}
	var got []string
	for _, r := range tp.records() {
		text := show(r.Key) + " " + show(r.Value)
		for _, header := range r.Headers {
			text += " " + header.Key + "=" + show(header.Value)
		}
		got = append(got, text)
	}
	equal(t, "the records", got, []string{
		`"k" "one" from="shamal" a="b" n="5" none=nil`, `"7" "" from="shamal"`, `"" nil from="shamal"`, `nil "dotted" from="shamal"`,
	})
}

func TestRecordThatIsTooLargeIsRejectedAlone(t *testing.T) {
	t.Parallel()
	tp := newTopic(t, 1, "max.message.bytes=1000")
	tuples := slices.Insert(numbers(0, 200), 77, `{"x":"`+strings.Repeat("x", 2000)+`"}`)
	sink := tp.bolt("compression: none")
	rejected(t, sink.write(tuples...), map[component.ID]string{78: "2008 bytes, which is too large"})
	sink.writeAll(numbers(200, 201)...)
	equal(t, "the topic", tp.values(), numbers(0, 201))
}

func TestTheTopicsOwnLimitDecidesWhatIsTooLarge(t *testing.T) {
	t.Parallel()
	tp := newTopic(t, 1, "max.message.bytes=4000000")
	large := `{"x":"` + strings.Repeat("x", 3<<20) + `"}`
	tp.bolt("compression: none").writeAll(large)
	if !slices.Equal(tp.spout(setup{}, "").read(1), []string{large}) {
		t.Error("the spout read something else")
	}
}

func TestRecordWithNoKeyIsRejectedAloneByACompactedTopic(t *testing.T) {
	t.Parallel()
	tp := newTopic(t, 1, "cleanup.policy=compact")
	rejected(t, tp.bolt("key_field: k").write(`{"k":1}`, `{"k":null}`, `{"k":3}`), map[component.ID]string{2: "has no key"})
	equal(t, "the topic", tp.values(), []string{`{"k":1}`, `{"k":3}`})
}

func TestTupleThatNamesABadTopicIsRejectedAlone(t *testing.T) {
	t.Parallel()
	a, b := newTopic(t, 1), newTopic(t, 1)
	var tuples []string
	for n, name := range []string{quoted(a.name), `"no spaces"`, `"absent"`, `""`, `7`, quoted(b.name), `"__consumer_offsets"`, quoted(a.name)} {
		tuples = append(tuples, fmt.Sprintf(`{"to":%s,"n":%d}`, name, n))
	}
	out := openBolt(t, nil, "brokers: %q, topic_field: to, value_field: n, timeout: 1m", a.Address).write(tuples...)
	rejected(t, out, map[component.ID]string{2: "cannot be a topic's name", 3: `no topic "absent"`, 4: "cannot be a topic's name", 5: "not text", 7: "INVALID_TOPIC"})
	equal(t, "the topics", [][]string{a.values(), b.values()}, [][]string{{"0", "7"}, {"5"}})
}

func TestBoltWaitsForItsTopicAndFollowsOneMadeAgain(t *testing.T) {
	t.Parallel()
	tp := newTopic(t, 1)
	tp.name += "-later"
	sink := tp.bolt("")
	sink.awaitOutage("there is no topic")
	for _, value := range numbers(0, 2) {
		tp.CreateTopic(t, tp.name, 1)
		sink.replay(value)
		equal(t, "the topic", tp.values(), []string{value})
		_, err := tp.Admin.DeleteTopic(t.Context(), tp.name)
		must(t, err)
	}
}
