//go:build toolchains

package nats_test

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

func TestEveryFormatMakesTheRoundTripInOrder(t *testing.T) {
	r := plainRig(t)
	for format, objects := range map[string][]string{"json": counted(5000), "msgpack": {`{"n":9007199254740993,"a":[null,1.5]}`}, "raw": {`{"value":"a\r\nb"}`, `{"value":""}`}} {
		r.stream = r.AddStream(jetstream.StreamConfig{})
		r.want(r.openBolt(`subject: "@.out", format: `+format).write(objects...), slices.Repeat([]string{"ack"}, len(objects)))
		s := r.openSpout("format: " + format)
		s.room = 1024
		r.want(slices.Equal(s.read(len(objects)), objects), true)
	}
}

func TestBoltSendsHeadersAndTheStreamDropsARepeatedID(t *testing.T) {
	r := newRig(t, "", jetstream.StreamConfig{AllowRollup: true})
	r.openBolt(`subject: "@.out", id_field: m.id, headers: {From: test}, headers_field: m.headers, value_field: n`).expect(
		`{"n":1,"m":{"id":7,"headers":{"Via":["a",2],"None":null}}}`, "ack",
		`{"n":2,"m":{"id":7,"headers":null}}`, "ack",
		`{"n":3,"m":{"id":null,"headers":{"Nats-Rollup":"all","nats-msg-id":"7"}}}`, "ack",
		`{"n":4,"m":{"id":"7 ","headers":null}}`, "reject: .*space",
		`{"n":5,"m":{"id":"a\nb","headers":null}}`, "reject: .*line break",
		`{"n":6,"m":{"id":8,"headers":{"A":"b\r\nNats-Rollup: all"}}}`, "reject: .*line break",
		`{"n":7,"m":{"id":9,"headers":{"A: b":"c"}}}`, "reject: .*header's name",
		`{"n":8,"m":{"id":10,"headers":"text"}}`, "reject: .*not a map",
		`{"n":9,"m":{"headers":null}}`, "reject: .*id_field",
	)
	var got []any
	for _, m := range r.Read(r.stream) {
		got = append(got, string(m.Data), m.Header)
	}
	r.want(got, []any{"1", nats.Header{"From": {"test"}, "Nats-Msg-Id": {"7"}, "Via": {"a", "2"}}, "3", nats.Header{"From": {"test"}}})
}

func TestNoCharacterInASubjectOrAHeaderIsAnOutage(t *testing.T) {
	r := plainRig(t)
	var objects []string
	for c := range rune(256) {
		text, err := json.Marshal(strings.ReplaceAll("a"+string(c)+"b", "@", "-"))
		r.must(err)
		objects = append(objects, fmt.Sprintf(`{"to":"@.%s,"h":null}`, text[1:]), fmt.Sprintf(`{"to":"@.a","h":{%s:1}}`, text), fmt.Sprintf(`{"to":"@.a","h":{"a":%s}}`, text))
	}
	acked := 0
	for i, verdict := range r.openBolt("subject_field: to, headers_field: h").write(objects...) {
		if verdict == "ack" {
			acked++
		} else if !strings.HasPrefix(verdict, "reject") {
			t.Fatalf("%s: %s", objects[i], verdict)
		}
	}
	r.want([]any{len(r.Read(r.stream)), acked > 400}, []any{acked, true})
}

func TestTupleWithABadSubjectIsRejectedAlone(t *testing.T) {
	r := newRig(t, `no_auth_user: u
authorization {users: [{user: u, password: p, permissions: {publish: {deny: "*.secret"}}}]}`, jetstream.StreamConfig{})
	r.openBolt("subject_field: to").expect(
		`{"to":"@.first"}`, "ack",
		`{"to":"$JS.API.STREAM.DELETE.@"}`, "reject: .*keeps for itself",
		`{"to":"$SYS.REQ.SERVER.PING"}`, "reject: .*keeps for itself",
		`{"to":"_INBOX.x"}`, "reject: .*keeps for itself",
		`{"to":"@.a 0\r\n\r\nPUB @.b"}`, "reject: .*has a space",
		`{"to":"@.*"}`, "reject: .*wildcard",
		`{"to":"@..a"}`, "reject: .*empty part",
		`{"to":""}`, "reject: .*empty part",
		`{"to":"@.`+strings.Repeat("a", 5000)+`"}`, "reject: .*limit is 1024",
		`{"to":1}`, "reject: .*not text",
		`{"to":"nowhere"}`, "reject: no stream takes",
		`{"to":"@.secret"}`, "reject: .*may not publish",
		`{"to":"@.last"}`, "ack",
	)
	r.want(len(r.Read(r.stream)), 2)
	r.openBolt(`subject: "@.secret"`).expect(`{}`, "unavailable: .*may not publish")
}

func TestSubscribersAnswerIsNotAnAck(t *testing.T) {
	r := plainRig(t)
	_, err := r.Conn().Subscribe("service", func(m *nats.Msg) { _ = m.Respond([]byte(`{"ok":true}`)) })
	r.must(err)
	r.must(r.Conn().Flush())
	r.openBolt("subject: service, timeout: 500ms").replay(`{}`, "unavailable: no stream takes")
}

func TestMessageThatIsTooLargeIsRejectedAlone(t *testing.T) {
	r := newRig(t, "max_payload: 200000", jetstream.StreamConfig{MaxMsgSize: 100000})
	sized := func(value, header int) string {
		return fmt.Sprintf(`{"value":%q,"h":{"A":%q}}`, strings.Repeat("x", value), strings.Repeat("x", header))
	}
	r.openBolt(`subject: "@.out", format: raw, headers_field: h`).expect(
		sized(1, 1), "ack",
		sized(150000, 1), "reject: the message is 150018 bytes.*max_msg_size",
		sized(199999, 1), "reject: .*max_payload is 200000",
		sized(1, 70000), "reject: .*header size",
		sized(90000, 1), "ack",
	)
}

func TestOutageFullStreamAndMissingStreamAreUnavailable(t *testing.T) {
	r := newRig(t, "", jetstream.StreamConfig{MaxMsgs: 3, Discard: jetstream.DiscardNew})
	r.openBolt("subject: nowhere").expect(`{}`, `unavailable: no stream takes the subject "nowhere"`)
	r.server.Kill()
	b := r.openBolt("subject_field: to")
	const object = `{"to":"@.out"}`
	for range 2 {
		b.replay(object, "cannot connect to the server at "+r.server.Address)
		r.server.Restart()
		b.replay(object, "ack")
		r.server.Kill()
	}
	r.server.Restart()
	b.replay(object, "ack")
	b.expect(object, "unavailable: .*maximum messages exceeded")
	r.want(len(r.Read(r.stream)), 3)
}
