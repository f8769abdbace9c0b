//go:build linux

package rig

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"
)

const nimbuses, machines = 2, 3

// Config says how to run a cluster.
type Config struct {
	// Shamal is the binary, and Dir gets the logs and the mount points.
	Shamal, Dir string
	// Silence is how long a daemon or a worker may be silent before it is taken for dead.
	Silence time.Duration
}

// Machine is a supervisor and what it depends on.
type Machine struct {
	*Daemon
	// Inbound carries what other processes send to it and its workers, and their answers.
	Inbound, Etcd Link
	Disk          *Disk

	host, advertised string
}

// Cluster is etcd, two of nimbus and three supervisors. Its addresses are fixed, so start it only under Enclose.
type Cluster struct {
	Etcd     *Daemon
	Nimbuses []*Daemon
	Machines []*Machine
	// Blobs holds the blob store, and Shares has each machine's way to it and then that of nimbus.
	Blobs  *Disk
	Shares []*Share
	// Output is for the topologies' sinks.
	Output *Disk

	config  Config
	client  []string
	stop    context.CancelFunc
	running sync.WaitGroup
}

// Start returns once the processes are started, which is before they are ready. fail hears if the rig itself breaks.
func Start(ctx context.Context, config Config, fail func(error)) (*Cluster, error) {
	c := &Cluster{config: config}
	ctx, c.stop = context.WithCancel(ctx)
	if err := c.start(ctx); err != nil {
		c.Stop()
		return nil, err
	}
	c.running.Go(func() {
		if err := c.mirror(ctx); err != nil {
			fail(err)
		}
	})
	return c, nil
}

// Stop kills every process. The disks last as long as the enclosure.
func (c *Cluster) Stop() {
	c.stop()
	c.running.Wait()
}

func (c *Cluster) path(names ...string) string {
	return filepath.Join(c.config.Dir, filepath.Join(names...))
}

func (c *Cluster) start(ctx context.Context) (err error) {
	if c.Blobs, err = mountDisk(c.path("disks", "blobs")); err != nil {
		return err
	}
	if c.Output, err = mountDisk(c.path("disks", "output")); err != nil {
		return err
	}
	control, err := mountDisk(c.path("disks", "control"))
	if err != nil {
		return err
	}
	token := c.path("admin.token")
	if err := errors.Join(os.WriteFile(token, []byte(rand.Text()), 0o600), os.MkdirAll(c.path("logs"), 0o700)); err != nil {
		return err
	}
	if c.Etcd, err = c.launch(ctx, "etcd", []string{roleVariable + "=" + etcdRole}, "/proc/self/exe", filepath.Join(control.Dir, "etcd")); err != nil {
		return err
	}
	for i := range machines {
		if err := c.addMachine(ctx, i+1); err != nil {
			return err
		}
	}
	share, err := c.addShare("nimbus")
	var urls []string
	for i := 1; err == nil && i <= nimbuses; i++ {
		name, address := fmt.Sprint("nimbus", i), fmt.Sprintf("127.0.3.%d:7627", i)
		var d *Daemon
		d, err = c.launchRole(ctx, "nimbus", name, control, share, etcdAddress, "--listen", address, "--admin-token-file", token)
		c.Nimbuses, urls = append(c.Nimbuses, d), append(urls, "http://"+address)
	}
	c.client = []string{"SHAMAL_SERVER=" + strings.Join(urls, ","), "SHAMAL_TOKEN_FILE=" + token, "HOME=" + c.config.Dir}
	return err
}

func (c *Cluster) addMachine(ctx context.Context, number int) (err error) {
	name := fmt.Sprint("m", number)
	m := &Machine{host: fmt.Sprint("127.0.1.", number), advertised: fmt.Sprint("127.0.2.", number)}
	if m.Disk, err = mountDisk(c.path("disks", name)); err != nil {
		return err
	}
	share, err := c.addShare(name)
	if err != nil {
		return err
	}
	toEtcd, err := net.Listen("tcp", fmt.Sprintf("127.0.4.%d:2379", number))
	if err != nil {
		return err
	}
	c.running.Go(func() { m.Etcd.serve(ctx, &c.running, toEtcd, etcdAddress) })
	m.Daemon, err = c.launchRole(ctx, "supervisor", name, m.Disk, share, toEtcd.Addr().String(),
		"--listen", m.host+":7628", "--advertise", m.advertised, "--cgroup", "off")
	c.Machines = append(c.Machines, m)
	return err
}

func (c *Cluster) addShare(name string) (*Share, error) {
	s := &Share{link: c.path("disks", name+"-blobs"), target: c.Blobs.Dir}
	c.Shares = append(c.Shares, s)
	return s, s.point(s.target)
}

func (c *Cluster) launchRole(ctx context.Context, role, name string, disk *Disk, blobs *Share, etcd string, flags ...string) (*Daemon, error) {
	silence := c.config.Silence.String()
	return c.launch(ctx, name, []string{"HOME=" + c.config.Dir}, slices.Concat([]string{
		c.config.Shamal, role, "--name", name, "--data-dir", filepath.Join(disk.Dir, name), "--blobs", filepath.Join(blobs.link, "store"),
		"--etcd", "http://" + etcd, "--lease", silence, "--worker-timeout", silence,
	}, flags)...)
}

func (c *Cluster) launch(ctx context.Context, name string, env []string, line ...string) (*Daemon, error) {
	log, err := os.OpenFile(c.path("logs", name+".log"), os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o600)
	if err != nil {
		return nil, err
	}
	d := &Daemon{Name: name, line: line, env: env, log: log}
	c.running.Go(func() { d.keepRunning(ctx) })
	return d, nil
}

// Command runs one of shamal's commands as the operator, and returns its stdout. An error has its stderr.
func (c *Cluster) Command(ctx context.Context, args ...string) ([]byte, error) {
	var stderr bytes.Buffer
	cmd := exec.CommandContext(ctx, c.config.Shamal, args...)
	cmd.Dir, cmd.Env, cmd.Stderr = c.config.Dir, c.client, &stderr
	stdout, err := cmd.Output()
	if err != nil {
		err = fmt.Errorf("shamal %s: %w: %s", strings.Join(args, " "), err, bytes.TrimSpace(stderr.Bytes()))
	}
	return stdout, err
}
