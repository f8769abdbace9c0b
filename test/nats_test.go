//go:build toolchains

package test

import (
	"fmt"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/shamal-stream/shamal/internal/connector/nats/natstest"
)

// natsProject has the streams IN and OUT on the server SERVER. Its spout is called in.
type natsProject struct {
	*project
	server  *natstest.Server
	client  *natstest.Client
	in, out string
}

func newNATSProject(t *testing.T, text string) *natsProject {
	t.Parallel()
	p := &natsProject{server: natstest.Start(t, "")}
	p.client = p.server.Connect()
	p.in, p.out = p.client.AddStream(jetstream.StreamConfig{}), p.client.AddStream(jetstream.StreamConfig{})
	p.project = newProject(t, "name: v1.0"+strings.NewReplacer("SERVER", fmt.Sprintf("%q", p.server.Address), "IN", p.in, "OUT", p.out).Replace(text))
	return p
}

// send takes a format with one verb, for each number from first to last.
func (p *natsProject) send(format string, first, last int) {
	for n := first; n <= last; n++ {
		p.client.Send(p.in+".in", fmt.Sprintf(format, n))
	}
}

func (p *natsProject) consumer() *jetstream.ConsumerInfo {
	return p.client.Describe(p.in, "shamal+v1~0+in")
}

func (p *natsProject) awaitAcked(j *job, count uint64) {
	p.Helper()
	j.await(fmt.Sprint(count, " messages to be acked"), func() bool { return p.consumer().AckFloor.Stream == count })
}

// wantCopied checks that OUT has each n from 1 to last once, and nothing else.
func (p *natsProject) wantCopied(last int) {
	p.Helper()
	var lines []byte
	for _, m := range p.client.Read(p.out) {
		lines = append(append(lines, m.Data...), '\n')
	}
	p.write("copied.jsonl", string(lines))
	if count := p.wantNumbers("copied.jsonl", 1, last); count != last {
		p.Fatalf("the stream has %d messages, want %d", count, last)
	}
}

func TestEngineReplaysANATSMessageAndAnUnreadableOneIsADeadLetter(t *testing.T) {
	p := newNATSProject(t, `
max_pending: 4
spouts: {in: {uses: nats, config: {servers: SERVER, stream: IN, ack_wait: 1h}}}
bolts:
  step: {module: guest.wasm, config: {do: stumble}, inputs: [{from: in}]}
  out: {uses: nats, config: {servers: SERVER, subject: OUT.n, timeout: 1m}, inputs: [{from: step}]}
`)
	p.send(`{"n":%d}`, 1, 50)
	p.send("not json %d", 1, 1)
	j := p.start()
	p.awaitAcked(j, 51)
	j.signalGroup(syscall.SIGINT)
	if s := j.wantExit(3).Spouts["in"]; s.Acked != 50 || s.Replayed != 1 || s.DeadLettered != 1 || p.consumer().Delivered.Consumer != 51 {
		j.fatalf("the spout ends with %+v, after %d deliveries", s, p.consumer().Delivered.Consumer)
	}
	j.wantLog(p.in + "/51")
	p.wantCopied(50)
}

func TestNATSToNATSLosesNothingWhenWorkersAndTheServerAreKilled(t *testing.T) {
	p := newNATSProject(t, `
workers: 2
message_timeout: 10m
spouts: {in: {uses: nats, parallelism: 2, config: {servers: SERVER, stream: IN, ack_wait: 1s}}}
bolts:
  gate: {module: guest.wasm, config: {do: gate, every: 300}, mounts: {/gates: gates}, limits: {timeout: 5m}, inputs: [{from: in}]}
  out: {uses: nats, config: {servers: SERVER, subject: OUT.n, id_field: n}, inputs: [{from: gate}]}
`)
	p.send(`{"n":%d}`, 1, 400)
	j := p.start()
	j.awaitGate(300)
	j.kill(0)
	j.kill(1)
	p.send(`{"n":%d}`, 401, 700)
	j.openGate(300)
	j.awaitGate(600)
	p.server.Kill()
	j.openGate(600)
	j.awaitLog("NATS is unavailable")
	p.server.Restart()
	p.send(`{"n":%d}`, 701, 800)
	p.awaitAcked(j, 800)
	j.signalGroup(syscall.SIGINT)
	j.wantExit(0)
	p.wantCopied(800)
}

func TestDrainAcksWhatItFinishesToNATS(t *testing.T) {
	p := newNATSProject(t, `
spouts: {in: {uses: nats, time: {field: n, unit: s}, config: {servers: SERVER, stream: IN, ack_wait: 1h}}}
bolts:
  gate: {module: guest.wasm, config: {do: gate, every: 10}, mounts: {/gates: gates}, limits: {timeout: 5m}, inputs: [{from: in}]}
  count: {uses: window, config: {size: 1m, aggregate: {size: count}}, inputs: [{from: gate, grouping: global}]}
`)
	p.send(`{"n":%d}`, 1, 10)
	j := p.start()
	j.awaitGate(10)
	j.signalGroup(syscall.SIGINT)
	j.openGate(10)
	j.wantExit(0)
	if floor := p.consumer().AckFloor.Stream; floor != 10 {
		j.fatalf("%d messages are acked, want 10", floor)
	}
}

func TestWindowWaitsForWhatNATSRedeliversAfterAKill(t *testing.T) {
	p := newNATSProject(t, `
message_timeout: 10m
spouts: {in: {uses: nats, time: {field: n, unit: s}, config: {servers: SERVER, stream: IN, ack_wait: 3s}}}
bolts:
  gate: {module: guest.wasm, config: {do: gate, every: 50}, mounts: {/gates: gates}, limits: {timeout: 5m}, inputs: [{from: in}]}
  count: {uses: window, config: {size: 1m, aggregate: {size: count}}, inputs: [{from: gate, grouping: global}]}
  out: {uses: file, config: {path: out.jsonl}, inputs: [{from: count}]}
`)
	p.send(`{"n":%d}`, 1, 49)
	j := p.start()
	p.awaitAcked(j, 49)
	p.send(`{"n":%d}`, 50, 59)
	j.awaitGate(50)
	j.kill(0)
	j.openGate(50)
	// This is far past the window, and is read before the server gives up on the killed worker.
	p.send(`{"n":%d}`, 601, 601)
	j.await("the window", func() bool { return p.lines("out.jsonl") > 0 })
	j.signalGroup(syscall.SIGINT)
	j.wantExit(0)
	if got := p.results("out.jsonl"); !slices.Equal(got, []result{{Size: 59}}) {
		j.fatalf("the results are %+v, want one count of 59", got)
	}
}
