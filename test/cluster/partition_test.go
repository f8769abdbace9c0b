//go:build toolchains && linux

package cluster_test

import (
	"context"
	"net"
	"net/http"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/shamal-stream/shamal/internal/api"
	"github.com/shamal-stream/shamal/internal/cluster"
)

// The hub has etcd, nimbus and the client.
const hubHost, cutHost, keptHost = "192.0.2.1", "192.0.2.2", "192.0.2.3"

func TestPartitionThatHealsFencesTheWorkerThatWasCutOff(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	hub := s.newHub(hubHost)
	f := newSecureFleet(s, hub)
	joinIn := func(name, host, lease string) *daemon {
		d := f.prepare("supervisor", name, "--listen", host+":0", lease)
		d.line = append(hub.attach(name, host).enter(), d.line...)
		join(d)
		return d
	}
	cut := joinIn("cut", cutHost, shortLease)
	// The first goes on by itself behind the partition. The second is split by it.
	alone := f.deployNumbered("alone")
	joinIn("kept", keptHost, longLease)
	split := f.deployNumbered("split", twoWorkers)
	split.awaitOn("cut", "kept")
	stale := alone.awaitOn("cut").Workers[0].PID

	hub.cut("cut")
	split.awaitOn("kept", "kept")
	alone.awaitOn("kept")
	// A version that reads nothing: from here on, only the stale worker's cursor moves.
	f.deployNumbered(alone.name, "--inactive")
	id := f.awaitRecord(alone.name, "its record", (*cluster.Topology).Exists).ID
	before := f.cursors(id)
	alone.awaitFlow()
	if !alive(stale) {
		t.Fatal("the worker ended before the partition healed")
	}

	hub.connect("cut")
	f.awaitEnd(stale)
	cut.awaitLog("fenced")
	f.await("its other worker to end", func() bool { return len(workersOf(cut)) == 0 })
	f.awaitMachine("cut", api.MachineReady)
	if after := f.cursors(id); len(before) == 0 || !reflect.DeepEqual(before, after) {
		t.Errorf("the cursors went from %v to %v", before, after)
	}

	f.run("activate", alone.name)
	f.run("machine", "drain", "kept")
	split.awaitOn("cut", "cut")
	split.checkNoneLost()
	alone.checkNoneLost()
}

func (f *fleet) cursors(topologyID string) (all []cluster.Cursor) {
	f.await("etcd to answer", func() bool {
		stored, err := f.store.Cursors(f.t.Context(), topologyID)
		for _, cursor := range stored {
			all = append(all, *cursor)
		}
		return err == nil
	})
	return all
}

// newSecureFleet has TLS for the API and for etcd, which asks for a client's certificate.
func newSecureFleet(s *site, hub namespace) *fleet {
	settings := s.issueCertificate(hubHost)
	s.through, s.env = hub.enter(), []string{"SHAMAL_CA_FILE=" + authorityFile}
	s.web.Transport = &http.Transport{
		TLSClientConfig: settings.Clone(),
		DialContext:     func(ctx context.Context, _, address string) (net.Conn, error) { return hub.dial(ctx, address) },
	}
	f := newFleet(s, startEnsemble(s, hubHost, settings, hub.dial))
	f.flags = append(f.flags, "--etcd-ca-file", authorityFile, "--etcd-cert-file", certFile, "--etcd-key-file", keyFile)
	f.nimbus("nimbus", longLease, "--listen", hubHost+":0", "--tls-cert-file", certFile, "--tls-key-file", keyFile)
	return f
}

func TestCleartextBeyondLoopbackNeedsItsFlag(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.through = s.newHub(hubHost).enter()
	place := []string{"--data-dir", "refused", "--blobs", "blobs", "--listen", hubHost + ":0"}
	for _, role := range [][]string{
		{"server"},
		{"nimbus", "--etcd", "http://127.0.0.1:2379"},
		{"supervisor", "--etcd", "http://" + hubHost + ":2379"},
	} {
		s.checkRefused(s.try(slices.Concat(role, place)...), 2, "--allow-cleartext")
	}

	server := s.daemon("server", "server", "--listen", hubHost+":0", "--allow-cleartext")
	server.line = slices.Concat(s.through, server.line)
	if s.serve(server); !strings.HasPrefix(s.urls[0], "http://"+hubHost) {
		t.Fatalf("it serves %s", s.urls[0])
	}
	s.checkRefused(s.try("list"), 2, "--allow-cleartext")
	s.run("list", "--allow-cleartext")
}
