//go:build linux

package rig

import (
	"net/url"

	"go.etcd.io/etcd/server/v3/embed" //nolint:depguard // This is the server that an operator would bring, and reads no key.
)

const etcdAddress = "127.0.0.1:2379"

// serveEtcd is a cluster of one member, so that to stop it is to lose the quorum.
func serveEtcd(dir string) error {
	config := embed.NewConfig()
	config.Dir, config.LogLevel = dir, "error"
	config.ListenClientUrls = []url.URL{{Scheme: "http", Host: etcdAddress}}
	config.AdvertiseClientUrls, config.ListenPeerUrls = config.ListenClientUrls, nil
	config.AutoCompactionMode, config.AutoCompactionRetention = embed.CompactorModePeriodic, "1m"
	server, err := embed.StartEtcd(config)
	if err != nil {
		return err
	}
	return <-server.Err()
}
