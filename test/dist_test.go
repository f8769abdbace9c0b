//go:build toolchains

package test

import (
	"crypto/sha256"
	"debug/buildinfo"
	"debug/elf"
	"debug/macho"
	"fmt"
	"maps"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"
)

const releaseVersion = "v1.2.3-test"

// releaseFormats has each target of a release, and the format of its binary.
var releaseFormats = map[string]string{
	"linux_amd64": "static ELF EM_X86_64", "linux_arm64": "static ELF EM_AARCH64",
	"darwin_amd64": "Mach-O CpuAmd64", "darwin_arm64": "Mach-O CpuArm64",
}

// unpackRelease checks that dist has the archives of these targets and no
// others, and returns where each target's binary is once it is unpacked elsewhere.
func unpackRelease(dist *project, targets ...string) map[string]string {
	dist.Helper()
	unpacked, binaries := &project{dist.T, dist.TempDir()}, map[string]string{}
	files, err := os.ReadDir(dist.dir)
	dist.must(err)
	if len(files) != len(targets)+1 || dist.lines("checksums.txt") != len(targets) {
		dist.Fatalf("want archives and checksums for %q; got %v with the checksums\n%s", targets, files, dist.read("checksums.txt"))
	}
	for _, target := range targets {
		name := "shamal_" + releaseVersion + "_" + target
		archive := name + ".tar.gz"
		if line := fmt.Sprintf("%x  %s\n", sha256.Sum256([]byte(dist.read(archive))), archive); !strings.Contains(dist.read("checksums.txt"), line) {
			dist.Errorf("checksums.txt lacks %s", line)
		}
		succeed(dist.T, unpacked.dir, nil, "tar", "-xzf", dist.path(archive))
		if unpacked.read(name+"/README.md") == "" || unpacked.read(name+"/docs/getting-started.md") == "" {
			dist.Errorf("%s lacks the docs", archive)
		}
		binaries[target] = unpacked.path(name + "/shamal")
	}
	return binaries
}

func TestTheHostsReleaseArchiveHoldsAWorkingBinary(t *testing.T) {
	t.Parallel()
	const target = runtime.GOOS + "_" + runtime.GOARCH
	dist := &project{t, t.TempDir()}
	succeed(t, repoRoot, nil, "make", "dist", "DIST="+dist.dir, "VERSION="+releaseVersion, "TARGETS="+target)
	binary := unpackRelease(dist, target)[target]
	if got, want := executableFormat(binary), releaseFormats[target]; got != want {
		t.Errorf("the binary has the format %q, want %q", got, want)
	}
	if info, err := buildinfo.ReadFile(binary); err != nil || !strings.Contains(info.String(), "CGO_ENABLED=0") {
		t.Errorf("the binary was not built with CGO off: %v %v", info, err)
	}
	if got := succeed(t, filepath.Dir(binary), nil, binary, "version"); !strings.HasPrefix(got, "shamal "+releaseVersion+" ") {
		t.Errorf("the version is %q", got)
	}
	followInit(t, binary, "go", "demo")
}

// dryDist runs `make dist` with a `go` that writes its settings where the
// binary would be. Compiling for every target takes minutes.
func dryDist(dist *project, settings ...string) (output string, err error) {
	bin := &project{dist.T, dist.TempDir()}
	bin.write("go", `#!/bin/sh
while [ "$1" != -o ]; do shift; done
printf %s "${GOOS}_$GOARCH CGO_ENABLED=$CGO_ENABLED" >"$2"
`)
	bin.must(os.Chmod(bin.path("go"), 0o755))
	cmd := exec.Command("make", append([]string{"dist", "DIST=" + dist.dir, "VERSION=" + releaseVersion}, settings...)...)
	cmd.Dir = repoRoot
	cmd.Env = append(cmd.Environ(), "TARGETS=", "PATH="+bin.dir+string(os.PathListSeparator)+os.Getenv("PATH"))
	printed, err := cmd.CombinedOutput()
	return string(printed), err
}

// This test is not parallel: a script cannot be run while another test's fork holds it open for writing.
func TestDistChoosesItsTargets(t *testing.T) {
	dist := &project{t, t.TempDir()}
	wantRelease := func(targets ...string) {
		t.Helper()
		for target, binary := range unpackRelease(dist, targets...) {
			if got, err := os.ReadFile(binary); err != nil || string(got) != target+" CGO_ENABLED=0" {
				t.Errorf("the binary for %s was built with %q: %v", target, got, err)
			}
		}
	}
	if output, err := dryDist(dist); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	all := slices.Collect(maps.Keys(releaseFormats))
	wantRelease(all...)

	for targets, want := range map[string]string{
		"linux_amd64 windows_amd64": `TARGETS has the unknown target "windows_amd64"`,
		"linux":                     `TARGETS has the unknown target "linux"`,
		"*":                         `TARGETS has the unknown target "*"`,
		"$(nothing) ":               "TARGETS is blank", // make drops leading spaces.
	} {
		output, err := dryDist(dist, "TARGETS="+targets)
		if err == nil || !strings.Contains(output, want+": name one or more of linux_amd64") || strings.Contains(output, "Building") {
			t.Errorf("TARGETS=%q: want %s before any build, got %v\n%s", targets, want, err, output)
		}
	}
	wantRelease(all...)

	if output, err := dryDist(dist, "TARGETS=darwin_arm64 linux_amd64 darwin_arm64"); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	wantRelease("darwin_arm64", "linux_amd64")
}

func executableFormat(path string) string {
	if file, err := macho.Open(path); err == nil {
		defer file.Close()
		return "Mach-O " + file.Cpu.String()
	}
	file, err := elf.Open(path)
	if err != nil {
		return err.Error()
	}
	defer file.Close()
	if file.Section(".interp") != nil {
		return "dynamic ELF"
	}
	return "static ELF " + file.Machine.String()
}

func TestInstallFromAClone(t *testing.T) {
	t.Parallel()
	const install = "go install ./cmd/shamal"
	clone, bin := &project{t, t.TempDir()}, t.TempDir()
	succeed(t, bin, nil, "git", "clone", "--depth", "1", (&url.URL{Scheme: "file", Path: repoRoot}).String(), clone.dir)
	if !strings.Contains(clone.read("docs/getting-started.md"), "\n"+install) {
		t.Fatalf("the guide no longer says %q", install)
	}
	succeed(t, clone.dir, []string{"GOBIN=" + bin}, strings.Fields(install)...)
	clone.must(os.RemoveAll(clone.dir)) // The binary must not need it.
	followInit(t, filepath.Join(bin, "shamal"), "go", "demo")
}
