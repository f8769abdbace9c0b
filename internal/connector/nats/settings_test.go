package nats_test

import (
	"strings"
	"testing"

	"github.com/shamal-stream/shamal/internal/connector/connectortest"
)

func TestBadSettingsAreRefusedWithTheirLineAndNoSecret(t *testing.T) {
	spout := func(settings string) string {
		return connectortest.SpoutFile("nats", `{servers: "localhost:4222", `+settings+"}")
	}
	bolt := func(settings string) string { return connectortest.BoltFile("nats", "{"+settings+"}") }
	for text, want := range map[string]string{
		spout("stream: a.b"):                                                  `stream is "a.b"`,
		spout("stream: s, consumer: a b"):                                     `consumer is "a b"`,
		spout("stream: s, subjects: a.>.b"):                                   "goes on after >",
		spout("stream: s, start: 0"):                                          "sequence number from 1",
		spout("stream: s, ack_wait: 10ms"):                                    "from 1s to 1h",
		spout("stream: s, password: hush"):                                    "go together",
		spout("stream: s, token: hush, nkey: hush"):                           "keep one",
		spout("stream: s, nkey: hush"):                                        "not a user's seed",
		spout("stream: s, credentials: hush.creds"):                           "not its name",
		spout("stream: s") + "    tasks: 2\n    time: {field: at}\n":          "event time needs one task",
		bolt(`servers: "nats://u:hush@localhost:4222", subject: a`):           "server 1 is not HOST:PORT",
		bolt(`servers: "localhost:1,ws://localhost:2", subject: a`):           "server 2 is not HOST:PORT",
		bolt(`servers: "tls://localhost:1", tls: false, subject: a`):          "tls is false",
		bolt(`servers: "localhost:1"`):                                        "either a subject or a subject_field",
		bolt(`servers: "localhost:1", subject: $JS.API.INFO`):                 "keeps for itself",
		bolt(`servers: "localhost:1", subject: a, headers: {a b: c}`):         "header's name",
		bolt(`servers: "localhost:1", subject: a, headers: {Nats-Msg-Id: c}`): "use id_field",
	} {
		_, err := connectortest.Define(t.TempDir(), nil, text)
		if err == nil || !strings.Contains(err.Error(), want) || !strings.HasPrefix(err.Error(), "topology.yaml:") || strings.Contains(err.Error(), "hush") {
			t.Errorf("%sgave %v, want %q", text, err, want)
		}
	}
}
