//go:build toolchains

package cluster_test

import (
	"fmt"
	"testing"

	"github.com/shamal-stream/shamal/internal/api"
	"github.com/shamal-stream/shamal/internal/connector/kafka/kafkatest"
)

func TestATenantReadsKafka(t *testing.T) {
	t.Parallel()
	broker, err := kafkatest.Start(kafkatest.Options{Relayed: true})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(broker.Stop)
	s, _ := newServer(t)
	topic := broker.Topic(t, 2)
	file := func(c customer, name, address string) string {
		return c.write(name+".yaml", fmt.Sprintf(`
name: %s
spouts: {in: {uses: kafka, parallelism: 2, config: {brokers: %q, topics: %s, start: latest}}}
bolts: {out: {uses: stdout, inputs: [{from: in}]}}
`, name, address, topic))
	}

	// This is Redpanda 17370.
	t.Run("a record sent as deploy returns is processed", func(t *testing.T) {
		c := s.in(t).customer("prompt", "--allow-host", broker.Address)
		broker.Send(t, topic, 0, `{"sent":"before"}`)
		c.run("deploy", file(c, "prompt", broker.Address))
		broker.Send(t, topic, 0, `{"sent":"after"}`)
		c.awaitLogged("prompt", `"after"`)
		c.omits("the log", c.run("logs", "prompt").stdout, `"before"`)
	})
	t.Run("two tenants with one topology name each get every record", func(t *testing.T) {
		tenants := []customer{s.in(t).customer("north", "--allow-host", broker.Address), s.in(t).customer("south", "--allow-host", broker.Address)}
		for _, c := range tenants {
			c.run("deploy", file(c, "twin", broker.Address))
		}
		broker.Send(t, topic, 0, `{"sent":"to both"}`)
		for _, c := range tenants {
			c.awaitLogged("twin", `"to both"`)
		}
	})
	t.Run("an advertised address needs a grant too", func(t *testing.T) {
		c := s.in(t).customer("led", "--allow-host", broker.Relay.Target)
		c.run("deploy", file(c, "led", broker.Relay.Target))
		c.awaitLogged("led", "--allow-host "+broker.Relay.Address)
		c.awaitStatus("led", "both tasks to be unavailable", func(status api.Status) bool { return status.Spouts["in"].Gauges["unavailable"] == 2 })
		broker.Send(t, topic, 1, `{"sent":"meanwhile"}`)
		c.update("--allow-host", broker.Relay.Address)
		c.awaitLogged("led", `"meanwhile"`)
	})
}
