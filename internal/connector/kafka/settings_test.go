package kafka_test

import (
	"strings"
	"testing"

	"github.com/shamal-stream/shamal/internal/component"
	"github.com/shamal-stream/shamal/internal/connector/connectortest"
)

func TestBadSettingsAreRefusedWithARemedy(t *testing.T) {
	spout := func(config string) string { return connectortest.SpoutFile("kafka", "{"+config+"}") }
	bolt := func(config string) string { return connectortest.BoltFile("kafka", "{"+config+"}") }
	const broker = "brokers: '127.0.0.1:1', "
	for file, want := range map[string]string{
		spout("brokers: ['127.0.0.1:1', 'kafka://me:hidden@localhost:1'], topics: a"): "broker 2 is not HOST:PORT",
		spout("brokers: localhost, topics: a"):                                        "broker 1 is not HOST:PORT",
		spout(broker + "topics: 'a,b'"):                                               `"a,b" cannot be a topic's name`,
		spout(broker + "topics: a, start: yesterday"):                                 "write earliest, latest, or a time",
		spout(broker + "topics: a, session_timeout: 0s"):                              "from 1s to 1h",
		spout(broker + "topics: a, format: raw, metadata: value"):                     "give metadata another name",
		spout(broker + "topics: a, sasl: plain, password: hidden"):                    "sasl needs a username",
		bolt(broker + "topic: a, password: hidden"):                                   "password is for sasl",
		bolt(broker + "topic: a, tls: false, tls_ca: ca.pem"):                         "tls is false",
		bolt(broker + "topic: a, topic_field: b"):                                     "either a topic or a topic_field",
		bolt(broker):                           "either a topic or a topic_field",
		bolt(broker + "topic: a, timeout: 0s"): "write a longer one",
	} {
		if _, err := connectortest.Define(t.TempDir(), nil, file); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hidden") {
			t.Errorf("%sgot %v, want %q", file, err, want)
		}
	}
}

func TestSecretsAndListsWithCommasPassValidation(t *testing.T) {
	config := "{brokers: ['${secret:b}', '127.0.0.1:1, [::1]:2'], topics: '${secret:t}', start: '${secret:s}'}"
	if _, err := connectortest.Define(t.TempDir(), nil, connectortest.SpoutFile("kafka", config)); err != nil {
		t.Error(err)
	}
}

func TestMissingCertificateFileIsFatal(t *testing.T) {
	definition, err := connectortest.Define(t.TempDir(), nil, connectortest.BoltFile("kafka", "{brokers: '127.0.0.1:1', topic: a, tls_ca: absent.pem}"))
	if err != nil {
		t.Fatal(err)
	}
	if _, err := definition.OpenBolt(t.Context(), connectortest.Task()); !component.IsFatal(err) || !strings.Contains(err.Error(), "absent.pem") {
		t.Errorf("got %v", err)
	}
}
