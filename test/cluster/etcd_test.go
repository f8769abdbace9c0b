//go:build toolchains && linux

package cluster_test

import (
	"context"
	"crypto/tls"
	"flag"
	"fmt"
	"math/rand/v2"
	"net"
	"net/url"
	"os"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"
	"go.etcd.io/etcd/server/v3/embed"
	"go.uber.org/zap"
	"google.golang.org/grpc"
	"google.golang.org/grpc/backoff"
)

// memberRole, as its first argument, makes the test binary a member of etcd.
const memberRole = "etcd-member"

func init() {
	if len(os.Args) > 1 && os.Args[1] == memberRole {
		fmt.Fprintln(os.Stderr, serveMember(os.Args[2:]))
		os.Exit(1)
	}
}

func serveMember(args []string) error {
	config, flags := embed.NewConfig(), flag.NewFlagSet(memberRole, flag.ExitOnError)
	flags.StringVar(&config.Name, "name", "", "")
	flags.StringVar(&config.InitialCluster, "members", "", "")
	clients, peers := flags.String("clients", "", ""), flags.String("peers", "", "")
	secure := flags.Bool("tls", false, "")
	_ = flags.Parse(args) // It exits at an error.
	config.Dir, config.LogLevel = config.Name, "error"
	config.ListenClientUrls, config.ListenPeerUrls = []url.URL{{Scheme: "http", Host: *clients}}, []url.URL{{Scheme: "http", Host: *peers}}
	if *secure {
		config.ListenClientUrls[0].Scheme = "https"
		info := &config.ClientTLSInfo
		info.CertFile, info.KeyFile, info.TrustedCAFile, info.ClientCertAuth = certFile, keyFile, authorityFile, true
	}
	config.AdvertiseClientUrls, config.AdvertisePeerUrls = config.ListenClientUrls, config.ListenPeerUrls
	server, err := embed.StartEtcd(config)
	if err != nil {
		return err
	}
	<-server.Server.ReadyNotify()
	fmt.Println(memberReady)
	return <-server.Err()
}

const memberReady = "this member is ready"

// ensemble is three members of etcd, and a client for looking into them.
type ensemble struct {
	members []*daemon
	urls    []string
	client  *clientv3.Client
}

// newEnsemble listens on loopback, in the clear.
func newEnsemble(s *site) *ensemble { return startEnsemble(s, "127.0.0.1", nil, nil) }

func startEnsemble(s *site, host string, settings *tls.Config, dial func(context.Context, string) (net.Conn, error)) *ensemble {
	s.t.Helper()
	self, err := os.Executable()
	s.must(err)
	e, scheme := &ensemble{}, "http"
	if settings != nil {
		scheme = "https"
	}
	var peers []string
	for i := range 3 {
		name, clients, peer := fmt.Sprint("etcd", i), net.JoinHostPort(host, lastingPort()), "127.0.0.1:"+lastingPort()
		e.members = append(e.members, s.process(name, slices.Concat(s.through,
			[]string{self, memberRole, "-name", name, "-clients", clients, "-peers", peer, fmt.Sprint("-tls=", settings != nil)})...))
		e.urls, peers = append(e.urls, scheme+"://"+clients), append(peers, name+"=http://"+peer)
	}
	for _, member := range e.members {
		member.line = append(member.line, "-members", strings.Join(peers, ","))
	}
	e.revive()
	options := []grpc.DialOption{grpc.WithConnectParams(grpc.ConnectParams{
		Backoff: backoff.Config{BaseDelay: 4 * pollPeriod, Multiplier: 1, MaxDelay: 4 * pollPeriod}, MinConnectTimeout: patience,
	})}
	if dial != nil {
		options = append(options, grpc.WithContextDialer(dial))
	}
	e.client, err = clientv3.New(clientv3.Config{Endpoints: e.urls, TLS: settings, Logger: zap.NewNop(), DialOptions: options})
	s.must(err)
	s.t.Cleanup(func() { e.client.Close() })
	return e
}

// revive starts the members that are down.
func (e *ensemble) revive() {
	for _, member := range e.members {
		if !member.running() {
			member.start()
		}
	}
	for _, member := range e.members {
		member.awaitLog(memberReady)
	}
}

func (e *ensemble) leader(s *site) (leader *daemon) {
	s.t.Helper()
	s.await("etcd to have a leader", func() bool {
		for i, member := range e.members {
			if member.running() && e.leads(e.urls[i]) {
				leader = member
			}
		}
		return leader != nil
	})
	return leader
}

func (e *ensemble) leads(url string) bool {
	ctx, cancel := context.WithTimeout(context.Background(), 5*time.Second)
	defer cancel()
	status, err := e.client.Status(ctx, url)
	return err == nil && status.Leader == status.Header.MemberId
}

var (
	firstPort  = 10_000 + rand.Int32N(20_000)
	portsTaken atomic.Int32
)

// lastingPort is below those that the kernel hands out, so it stays free while its member is down.
func lastingPort() string {
	for {
		port := fmt.Sprint(firstPort + portsTaken.Add(1))
		if listener, err := net.Listen("tcp", "127.0.0.1:"+port); err == nil {
			listener.Close()
			return port
		}
	}
}
