//go:build linux

package main

import (
	"bytes"
	"context"
	"embed"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
)

//go:embed topology.yaml neighbour.yaml
var topologies embed.FS

// These repeat topology.yaml.
const (
	topologyName = "chaos"
	inputFile    = "input.jsonl"
	sinkFile     = "sink.jsonl"
	windowsFile  = "windows.jsonl"
)

var guests = []string{"screen", "tally"}

func (o options) path(name string) string { return filepath.Join(o.dir, name) }

// prepare puts the binary, the topology and its modules in the run's directory.
func prepare(ctx context.Context, o options) error {
	root, err := checkout(ctx)
	if err != nil {
		return err
	}
	if err := errors.Join(os.CopyFS(o.dir, topologies), buildShamal(ctx, o, root)); err != nil {
		return err
	}
	build := []string{"build", o.path("topology.yaml"), "--cache-dir", o.path("cache")}
	for _, guest := range guests {
		build = append(build, "--set=bolts."+guest+".build.lang=rust", "--set=bolts."+guest+".build.dir="+filepath.Join(root, "test", "chaos", "guests", guest))
	}
	if _, err := runTool(ctx, root, o.path("shamal"), build...); err != nil {
		return err
	}
	// An upgrade needs a module with another digest. An empty custom section gives it one.
	for _, guest := range guests {
		module, err := os.ReadFile(o.path(guest + ".wasm"))
		if err == nil {
			err = os.WriteFile(o.path(guest+"-next.wasm"), append(module, "\x00\x05\x04next"...), 0o600)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func checkout(ctx context.Context) (string, error) {
	root, err := runTool(ctx, "", "go", "list", "-m", "-f", "{{.Dir}}", "github.com/shamal-stream/shamal")
	if err != nil {
		return "", fmt.Errorf("run this from Shamal's checkout: %w", err)
	}
	return string(bytes.TrimSpace(root)), nil
}

func buildShamal(ctx context.Context, o options, root string) error {
	if o.shamal != "" {
		binary, err := os.ReadFile(o.shamal)
		if err != nil {
			return err
		}
		return os.WriteFile(o.path("shamal"), binary, 0o700)
	}
	build := []string{"build", "-buildvcs=false", "-o", o.path("shamal")}
	if o.plant != "" {
		overlay, err := plants[o.plant].writeOverlay(root, o.dir)
		if err != nil {
			return err
		}
		build = append(build, "-overlay", overlay)
	}
	_, err := runTool(ctx, root, "go", append(build, "./cmd/shamal")...)
	return err
}

func runTool(ctx context.Context, dir, tool string, args ...string) ([]byte, error) {
	var stderr bytes.Buffer
	cmd := exec.CommandContext(ctx, tool, args...)
	// As a release is built: with cgo, Pebble takes its memory from another allocator.
	cmd.Dir, cmd.Env, cmd.Stderr = dir, append(os.Environ(), "CGO_ENABLED=0"), &stderr
	stdout, err := cmd.Output()
	if err != nil {
		err = fmt.Errorf("%v: %w\n%s", cmd, err, &stderr)
	}
	return stdout, err
}
