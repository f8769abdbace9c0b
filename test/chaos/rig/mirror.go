//go:build linux

package rig

import (
	"context"
	"fmt"
	"maps"
	"net"
	"strconv"
	"time"

	"github.com/prometheus/procfs"
)

const (
	mirrorPoll = 150 * time.Millisecond
	// listening is the state of a socket, in /proc/net/tcp.
	listening = 10
)

// mirror puts each machine's Inbound link before all its ports. A supervisor
// listens on one address and advertises another, and its workers' ports cannot be known ahead.
func (c *Cluster) mirror(ctx context.Context) error {
	proc, err := procfs.NewDefaultFS()
	if err != nil {
		return err
	}
	mirrors := map[string]net.Listener{}
	for Sleep(ctx, mirrorPoll) {
		sockets, err := proc.NetTCP()
		if err != nil {
			return fmt.Errorf("listing the sockets: %w", err)
		}
		gone := maps.Clone(mirrors)
		for _, socket := range sockets {
			for _, m := range c.Machines {
				if socket.St != listening || socket.LocalAddr.String() != m.host {
					continue
				}
				port := strconv.FormatUint(socket.LocalPort, 10)
				target := net.JoinHostPort(m.host, port)
				if delete(gone, target); mirrors[target] != nil {
					continue
				}
				listener, err := net.Listen("tcp", net.JoinHostPort(m.advertised, port))
				if err != nil {
					return fmt.Errorf("relaying to %s: %w", target, err)
				}
				mirrors[target] = listener
				c.running.Go(func() { m.Inbound.serve(ctx, &c.running, listener, target) })
			}
		}
		for target, listener := range gone {
			listener.Close()
			delete(mirrors, target)
		}
	}
	return nil
}
