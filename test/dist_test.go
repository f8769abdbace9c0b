//go:build toolchains

package test

import (
	"crypto/sha256"
	"debug/buildinfo"
	"debug/elf"
	"debug/macho"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
)

func TestReleaseArchivesHoldWorkingBinaries(t *testing.T) {
	t.Parallel()
	const version = "v1.2.3-test"
	dist, unpacked := &project{t, t.TempDir()}, &project{t, t.TempDir()}
	succeed(t, repoRoot, nil, "make", "dist", "DIST="+dist.dir, "VERSION="+version)
	for target, want := range map[string]string{
		"linux_amd64": "static ELF EM_X86_64", "linux_arm64": "static ELF EM_AARCH64",
		"darwin_amd64": "Mach-O CpuAmd64", "darwin_arm64": "Mach-O CpuArm64",
	} {
		name := "shamal_" + version + "_" + target
		archive := name + ".tar.gz"
		if line := fmt.Sprintf("%x  %s\n", sha256.Sum256([]byte(dist.read(archive))), archive); !strings.Contains(dist.read("checksums.txt"), line) {
			t.Errorf("checksums.txt lacks %s", line)
		}
		succeed(t, unpacked.dir, nil, "tar", "-xzf", dist.path(archive))
		if got := executableFormat(unpacked.path(name + "/shamal")); got != want {
			t.Errorf("%s holds a binary of the format %q, want %q", archive, got, want)
		}
		if info, err := buildinfo.ReadFile(unpacked.path(name + "/shamal")); err != nil || !strings.Contains(info.String(), "CGO_ENABLED=0") {
			t.Errorf("%s was not built with CGO off: %v %v", archive, info, err)
		}
		if unpacked.read(name+"/README.md") == "" || unpacked.read(name+"/docs/getting-started.md") == "" {
			t.Errorf("%s lacks the docs", archive)
		}
	}
	binary := unpacked.path(fmt.Sprintf("shamal_%s_%s_%s/shamal", version, runtime.GOOS, runtime.GOARCH))
	if got := succeed(t, unpacked.dir, nil, binary, "version"); !strings.HasPrefix(got, "shamal "+version+" ") {
		t.Errorf("the version is %q", got)
	}
	followInit(t, binary, "go", "demo")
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
