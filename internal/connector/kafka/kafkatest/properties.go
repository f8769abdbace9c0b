package kafkatest

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

const propertiesFile = "server.properties"

// identity is all that formatting a directory must leave in it, which saves starting a second JVM.
const identity = "version=1\nnode.id=1\ncluster.id=U2hhbWFsVGVzdEJyb2tlcg\n"

const properties = `process.roles=broker,controller
node.id=1
controller.listener.names=CONTROLLER
inter.broker.listener.name=PLAIN
listener.security.protocol.map=CONTROLLER:PLAINTEXT,PLAIN:PLAINTEXT,RELAYED:PLAINTEXT,SASL:SASL_SSL,MUTUAL:SSL
controller.quorum.election.timeout.ms=100
broker.heartbeat.interval.ms=200
broker.session.timeout.ms=600000
auto.create.topics.enable=false
group.initial.rebalance.delay.ms=0
offsets.topic.num.partitions=1
offsets.topic.replication.factor=1
transaction.state.log.num.partitions=1
transaction.state.log.replication.factor=1
transaction.state.log.min.isr=1
log.retention.ms=-1
log.initial.task.delay.ms=0
log.cleaner.backoff.ms=200
log.cleaner.dedupe.buffer.size=4194304
log.index.size.max.bytes=1048576
num.network.threads=2
num.io.threads=4
`

func (b *Broker) configure(dir string, options Options) error {
	free, err := freeAddresses(5)
	if err != nil {
		return err
	}
	b.Address = free[0]
	text := properties + fmt.Sprintf("log.dirs=%s/data\ncontroller.quorum.voters=1@%s\n", dir, free[1])
	listeners := []string{"PLAIN://" + b.Address, "CONTROLLER://" + free[1]}
	if options.Secure {
		if b.Security, err = newSecurity(dir, free[2], free[3]); err != nil {
			return err
		}
		listeners = append(listeners, "SASL://"+free[2], "MUTUAL://"+free[3])
		text += securityProperties(dir)
	}
	bound := strings.Join(listeners, ",")
	advertised := bound
	if options.Relayed {
		if b.Relay, err = newRelay(free[4]); err != nil {
			return err
		}
		bound, advertised = bound+",RELAYED://"+b.Relay.Target, advertised+",RELAYED://"+b.Relay.Address
	}
	text += fmt.Sprintf("listeners=%s\nadvertised.listeners=%s\n", bound, advertised)
	return errors.Join(
		os.WriteFile(filepath.Join(dir, propertiesFile), []byte(text), 0o600),
		os.Mkdir(filepath.Join(dir, "data"), 0o700),
		os.WriteFile(filepath.Join(dir, "data", "meta.properties"), []byte(identity), 0o600))
}
