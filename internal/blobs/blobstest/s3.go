// Package blobstest starts a real S3 server for tests: SeaweedFS, which `make
// toolchains` installs. It knows nothing of what they store.
package blobstest

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"

	"github.com/shamal-stream/shamal/internal/child"
)

const (
	bucket    = "shamal"
	region    = "us-east-1"
	accessKey = "shamal-test"
	secretKey = "shamal-test-secret"
	patience  = 2 * time.Minute
)

// S3 starts a server on loopback that lasts as long as the test. It returns the
// location of an empty bucket, and the NAME=value pairs that a client needs in
// its environment. They keep it from asking a metadata service or reading ~/.aws.
// It takes about 16 s, nearly all of it idle, so share one between subtests.
func S3(t testing.TB) (url string, env []string) {
	t.Helper()
	env = []string{
		"AWS_ACCESS_KEY_ID=" + accessKey, "AWS_SECRET_ACCESS_KEY=" + secretKey, "AWS_SESSION_TOKEN=",
		"AWS_REGION=" + region, "AWS_EC2_METADATA_DISABLED=true",
		"AWS_PROFILE=", "AWS_CONFIG_FILE=" + os.DevNull, "AWS_SHARED_CREDENTIALS_FILE=" + os.DevNull,
	}
	var failures error
	// Another process can take a free port before the server does.
	for range 3 {
		endpoint, err := start(t, env)
		if err == nil {
			return fmt.Sprintf("s3://%s?endpoint=%s&use_path_style=true&region=%s", bucket, endpoint, region), env
		}
		failures = errors.Join(failures, err)
	}
	t.Fatalf("cannot start SeaweedFS, which `make toolchains` installs in .toolchains/bin: %v", failures)
	return "", nil
}

func start(t testing.TB, env []string) (endpoint string, err error) {
	dir := t.TempDir()
	log, err := os.Create(filepath.Join(dir, "weed.log"))
	if err != nil {
		return "", err
	}
	t.Cleanup(func() { log.Close() }) // This runs after the server has ended.
	// Sockets need a shorter path than a test's own directory may have.
	sockets, err := os.MkdirTemp("", "weed") //nolint:usetesting // See above.
	if err != nil {
		return "", err
	}
	t.Cleanup(func() { _ = os.RemoveAll(sockets) })
	ports, endpoint, err := freePorts(t)
	if err != nil {
		return "", err
	}
	ctx, stop := context.WithCancel(context.Background())
	cmd := exec.CommandContext(ctx, "weed", append([]string{
		"-logtostderr", "server", "-dir=" + dir, "-ip=127.0.0.1", "-ip.bind=127.0.0.1", "-master.telemetry=false",
		"-master.raftHashicorp", "-master.electionTimeout=300ms", "-master.heartbeatInterval=100ms",
		"-master.volumeSizeLimitMB=256", "-volume.max=32", "-volume.minFreeSpace=0",
		"-s3", "-s3.port.iceberg=0",
		"-filer.localSocket=" + filepath.Join(sockets, "filer"), "-s3.localSocket=" + filepath.Join(sockets, "s3"),
	}, ports...)...)
	// The server takes its one account from the same variables as its clients.
	cmd.Dir, cmd.Env = dir, append([]string{"HOME=" + dir, "TMPDIR=" + sockets}, env...)
	cmd.Stdout, cmd.Stderr, cmd.SysProcAttr = log, log, child.DieWithParent()
	alive, ended := context.WithCancelCause(context.Background())
	go func() {
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		ended(cmd.Run())
	}()
	end := func() { stop(); <-alive.Done() }
	if err := makeBucket(alive, endpoint); err != nil {
		end()
		said, _ := os.ReadFile(log.Name())
		return "", fmt.Errorf("%w\n%s", err, said[max(0, len(said)-4096):])
	}
	t.Cleanup(end)
	return endpoint, nil
}

// freePorts returns a flag for every port that the server listens on.
func freePorts(t testing.TB) (flags []string, s3Endpoint string, err error) {
	for _, part := range []string{"master", "volume", "filer", "s3"} {
		for _, flag := range []string{".port", ".port.grpc"} {
			listener, err := net.Listen("tcp", "127.0.0.1:0")
			if err != nil {
				return nil, "", err
			}
			defer listener.Close()
			port := listener.Addr().(*net.TCPAddr).Port
			flags = append(flags, fmt.Sprintf("-%s%s=%d", part, flag, port))
			if flag == ".port.grpc" {
				// No flag moves this socket, and a server that is killed leaves it.
				t.Cleanup(func() { _ = os.Remove(fmt.Sprintf("/tmp/seaweedfs-%s-grpc-%d.sock", part, port)) })
			}
			if part+flag == "s3.port" {
				s3Endpoint = "http://" + listener.Addr().String()
			}
		}
	}
	return flags, s3Endpoint, nil
}

// makeBucket returns once the bucket has taken two writes: a new master takes
// one at once, then holds the rest until it has warmed up.
func makeBucket(ctx context.Context, endpoint string) error {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	client := s3.New(s3.Options{
		BaseEndpoint: &endpoint, Region: region, UsePathStyle: true, Retryer: aws.NopRetryer{},
		Credentials: aws.CredentialsProviderFunc(func(context.Context) (aws.Credentials, error) {
			return aws.Credentials{AccessKeyID: accessKey, SecretAccessKey: secretKey}, nil
		}),
	})
	name, key := new(bucket), new("ready")
	for writes := 0; ; {
		_, creating := client.CreateBucket(ctx, &s3.CreateBucketInput{Bucket: name})
		_, err := client.PutObject(ctx, &s3.PutObjectInput{Bucket: name, Key: key, Body: strings.NewReader("ready")})
		if err == nil {
			writes++
		}
		if writes == 2 {
			_, err = client.DeleteObject(ctx, &s3.DeleteObjectInput{Bucket: name, Key: key})
			return err
		}
		select {
		case <-ctx.Done():
			return errors.Join(context.Cause(ctx), creating, err)
		case <-time.After(50 * time.Millisecond):
		}
	}
}
