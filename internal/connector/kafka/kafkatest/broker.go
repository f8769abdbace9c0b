// Package kafkatest starts a real Apache Kafka broker for tests, which `make
// toolchains` installs. It knows nothing of the spout and the bolt.
package kafkatest

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"
)

const patience = 3 * time.Minute

// guard runs the broker until its own stdin closes, as it does however the test
// binary ends, and then removes the broker's directory.
const guard = `trap '' INT TERM
exec 3<&0
kafka-java "$@" &
broker=$!
{ read -r _ <&3; kill -9 $broker; } &
wait $broker
kill -9 $! 2>/dev/null
rm -rf "$BROKER_DIR"`

// Options are what a broker has besides a plain listener.
type Options struct {
	// Secure adds the listeners and accounts of Broker.Security.
	Secure bool
	// Relayed adds a listener that advertises the address of Broker.Relay.
	Relayed bool
	// Optimised lets the JVM compile fully, for a benchmark. It starts more slowly.
	Optimised bool
}

// Broker is one process in KRaft mode, on loopback. Any goroutine may use it.
type Broker struct {
	// Address is HOST:PORT, with neither TLS nor SASL.
	Address string
	// Client and Admin are connected to Address. Client sends a record to the partition that it names.
	Client   *kgo.Client
	Admin    *kadm.Client
	Security *Security
	Relay    *Relay

	stdin io.Closer
	alive context.Context
}

var shared = sync.OnceValues(func() (*Broker, error) { return Start(Options{}) })

// Shared returns the test binary's one plain broker, which ends with the binary.
func Shared(t testing.TB) *Broker {
	t.Helper()
	b, err := shared()
	if err != nil {
		t.Fatal(err)
	}
	return b
}

// Attach connects, until the test ends, to a broker that the caller runs. Do not Stop it.
func Attach(t testing.TB, address string) *Broker {
	t.Helper()
	b := &Broker{Address: address, alive: t.Context()}
	if err := b.connect(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(b.Client.Close)
	return b
}

// Start returns a broker that is ready for consumer groups. It ends at Stop, or with the test binary.
func Start(options Options) (*Broker, error) {
	var failures error
	// Another process can take a free port before the broker does.
	for range 3 {
		b := &Broker{}
		err := b.start(options)
		if err == nil {
			return b, nil
		}
		b.Stop()
		failures = errors.Join(failures, err)
	}
	return nil, fmt.Errorf("cannot start Kafka, which `make toolchains` installs as .toolchains/bin/kafka-java: %w", failures)
}

// Stop kills the broker and removes its data.
func (b *Broker) Stop() {
	if b.Client != nil {
		b.Client.Close()
	}
	if b.Relay != nil {
		b.Relay.close()
	}
	if b.alive != nil {
		b.stdin.Close()
		<-b.alive.Done()
	}
}

func (b *Broker) start(options Options) error {
	dir, err := os.MkdirTemp("", "kafka")
	if err != nil {
		return err
	}
	log, err := os.Create(filepath.Join(dir, "broker.log"))
	if err != nil {
		return err
	}
	defer log.Close()
	if err := b.configure(dir, options); err != nil {
		return errors.Join(err, os.RemoveAll(dir))
	}
	if err := b.launch(dir, log, options); err != nil {
		return errors.Join(err, os.RemoveAll(dir))
	}
	if err := b.awaitReady(); err != nil {
		said, _ := io.ReadAll(io.NewSectionReader(log, 0, 8<<10))
		return fmt.Errorf("%w\n%s", err, said)
	}
	return nil
}

func (b *Broker) launch(dir string, log *os.File, options Options) (err error) {
	args := []string{"-c", guard, "kafka", "-Xms256m", "-Xmx1g", "-XX:+UseSerialGC", "-XX:-UsePerfData",
		"-XX:+UnlockDiagnosticVMOptions", "-XX:-BytecodeVerificationRemote",
		"-Djava.io.tmpdir=" + dir, "-Dorg.slf4j.simpleLogger.defaultLogLevel=error"}
	if !options.Optimised {
		args = append(args, "-XX:TieredStopAtLevel=1")
	}
	cmd := exec.Command("sh", append(args, "kafka.Kafka", filepath.Join(dir, propertiesFile))...)
	cmd.Env, cmd.Stdout, cmd.Stderr = []string{"PATH=" + os.Getenv("PATH"), "BROKER_DIR=" + dir}, log, log
	if b.stdin, err = cmd.StdinPipe(); err != nil {
		return err
	}
	if err := cmd.Start(); err != nil {
		return err
	}
	alive, ended := context.WithCancelCause(context.Background())
	b.alive = alive
	go func() { ended(errors.Join(errors.New("the broker ended"), cmd.Wait())) }()
	return nil
}

func (b *Broker) connect() (err error) {
	b.Client, err = kgo.NewClient(kgo.SeedBrokers(b.Address), kgo.RecordPartitioner(kgo.ManualPartitioner()), kgo.ProducerLinger(0),
		kgo.MetadataMinAge(20*time.Millisecond), kgo.RetryBackoffFn(func(int) time.Duration { return 50 * time.Millisecond }))
	if err != nil {
		return err
	}
	b.Admin = kadm.NewClient(b.Client)
	return nil
}

func (b *Broker) awaitReady() (err error) {
	ctx, cancel := context.WithTimeout(b.alive, patience)
	defer cancel()
	if err := b.connect(); err != nil {
		return err
	}
	// The first question about a group creates the topic that holds all groups.
	err = retry(ctx, func() error {
		_, err := b.Admin.FetchOffsets(ctx, "ready")
		return errors.Join(ctx.Err(), unlessAbsent(err))
	})
	if err == nil && b.Security != nil {
		err = addAccounts(ctx, b.Admin)
	}
	return err
}

func retry(ctx context.Context, try func() error) error {
	for {
		err := try()
		if err == nil {
			return nil
		}
		select {
		case <-ctx.Done():
			return errors.Join(context.Cause(ctx), err)
		case <-time.After(50 * time.Millisecond):
		}
	}
}

// freeAddresses are all different, since each is held until the last is found.
func freeAddresses(count int) (addresses []string, err error) {
	for range count {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			return nil, err
		}
		defer listener.Close()
		addresses = append(addresses, listener.Addr().String())
	}
	return addresses, nil
}
