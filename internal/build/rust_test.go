//go:build toolchains

package build_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	guestsdk "github.com/shamal-stream/shamal/guest-sdk"
)

const rustGuest = `
use shamal::*;
struct Greet;
impl Bolt for Greet {
    fn open(_: &mut Task) -> Result<Self> { Ok(Greet) }
    fn execute(&mut self, _: Tuple, out: &mut Output) -> Result { Ok(out.emit(fields! { "text": greeting() })) }
}
#[inline(never)]
fn greeting() -> &'static str { std::hint::black_box(include_str!("../greeting.txt")) }
export!(Bolt: Greet);
`

const rustManifest = "[package]\nname = \"guest\"\nedition = \"2024\"\n"

// newRustProject has two crates of one name, which differ only in an included file.
func newRustProject(t *testing.T) project {
	p := newProject(t, "a: {module: a.wasm, build: {lang: rust, dir: a}", "b: {module: b.wasm, build: {lang: rust, dir: b}")
	p.must(os.CopyFS(p.path("shamal-sdk"), guestsdk.Sources))
	for _, dir := range []string{"a", "b"} {
		p.write(dir+"/Cargo.toml", rustManifest+"[dependencies]\nshamal.path = \"../shamal-sdk/rust\"\n")
		p.write(dir+"/src/lib.rs", rustGuest)
		p.write(dir+"/greeting.txt", "hello from "+dir)
	}
	return p
}

func (p project) rustModuleHas(module, text string) {
	p.Helper()
	if !strings.Contains(p.read(module), text) {
		p.Errorf("%s lacks %q", module, text)
	}
}

func TestRustBuildsWhatIsStale(t *testing.T) {
	p := newRustProject(t)
	p.builds("a", "b")
	p.rustModuleHas("a.wasm", "hello from a")
	p.rustModuleHas("b.wasm", "hello from b")
	p.rustModuleHas("a.wasm", "guest::greeting")
	if _, err := os.Stat(p.path("a/target")); err == nil {
		t.Error("the target directory is among the sources")
	}
	p.write("a/notes.txt", "no source")
	p.builds()

	p.write("a/greeting.txt", "changed")
	p.builds("a")
	p.rustModuleHas("a.wasm", "changed")

	p.write("shamal-sdk/rust/src/lib.rs", "compile_error!(\"the SDK is broken\");")
	p.fails(`cannot build "a"`, `cannot build "b"`, "the SDK is broken", "src/lib.rs:1")
}

func TestRustSaysWhatIsMissing(t *testing.T) {
	p := newProject(t, "a: {module: a.wasm, build: {lang: rust, dir: a}")
	p.write("a/src/main.rs", "fn main() {}")
	p.fails("has no Cargo.toml")

	p.write("a/Cargo.toml", rustManifest)
	p.useRustSysroot()
	p.fails("WASI command", "rustup target add wasm32-wasip1")

	p.write("a/src/lib.rs", "")
	p.write("a/Cargo.toml", rustManifest+"[lib]\ncrate-type = [\"cdylib\"]\n")
	p.write(".cargo/config.toml", "build.target = \"wasm32-unknown-unknown\"\n")
	p.fails("rustup target add wasm32-unknown-unknown")

	t.Setenv("PATH", t.TempDir())
	p.fails("cargo is not on PATH", "rustup.rs")
}

// TestRustRunsOnWASI holds the guests and a plain command to a std that it builds from source.
func TestRustRunsOnWASI(t *testing.T) {
	p := newProject(t, "a: {module: a.wasm, build: {lang: rust, dir: a}")
	shamal := p.path("shamal")
	// The race detector turns cgo on, which would compile every dependency once more.
	p.rustCommand("env", "CGO_ENABLED=0", "go", "build", "-o", shamal, "../../cmd/shamal")
	p.buildRustWASIStd()
	p.useRustSysroot()

	p.write("a/Cargo.toml", rustManifest)
	p.write("a/src/main.rs", `fn main() { for line in std::io::stdin().lines() { println!("[{}]", line.unwrap()) } }`)
	p.write("input.txt", "through stdio\n")
	p.write("topology.yaml", `
spouts: {in: {uses: file, config: {path: input.txt}}}
bolts:
  a: {module: a.wasm, build: {lang: rust, dir: a}, inputs: [{from: in}]}
  out: {uses: stdout, inputs: [{from: a}]}
`)
	if got := p.rustCommand(shamal, "run", p.path("topology.yaml")); got != `{"line":"through stdio"}` {
		t.Errorf("the command's tuples are %s", got)
	}

	p.must(os.CopyFS(p.path("sdk"), guestsdk.Sources))
	for _, name := range []string{"topology.yaml", "Cargo.toml"} {
		p.copyRustGuestFile(name)
	}
	args := []string{"conformance"}
	for _, guest := range []string{"basic", "rich", "spout", "state"} {
		p.copyRustGuestFile(guest + "/Cargo.toml")
		p.copyRustGuestFile(guest + "/src/lib.rs")
		args = append(args, "--"+guest, p.path(rustGuests+guest+".wasm"))
	}
	p.copyRustGuestFile("http/Cargo.toml")
	p.copyRustGuestFile("http/src/lib.rs")
	p.rustCommand(shamal, "build", p.path(rustGuests+"topology.yaml"))
	p.rustModuleHas(rustGuests+"basic.wasm", "wasi_snapshot_preview1")
	p.rustCommand(shamal, args...)
}

const rustGuests = "sdk/rust/conformance/"

func (p project) copyRustGuestFile(name string) {
	p.Helper()
	text, err := os.ReadFile("../../guest-sdk/rust/conformance/" + name)
	p.must(err)
	p.write(rustGuests+name, string(text))
}

// useRustSysroot makes rustc see only the targets that are in the project's sysroot directory.
func (p project) useRustSysroot() {
	p.Helper()
	host := filepath.Dir(p.rustCommand("rustc", "--print", "target-libdir"))
	p.must(os.MkdirAll(p.path("sysroot/lib/rustlib"), 0o777))
	p.must(os.Symlink(host, p.path("sysroot/lib/rustlib/"+filepath.Base(host))))
	p.write("rustc", "#!/bin/sh\nexec rustc --sysroot \"${0%/*}/sysroot\" \"$@\"\n")
	p.must(os.Chmod(p.path("rustc"), 0o755))
	p.Setenv("RUSTC", p.path("rustc"))
}

// buildRustWASIStd uses what guest-sdk/rust/toolchain.sh installs. It does not optimise, to save time.
func (p project) buildRustWASIStd() {
	p.Helper()
	rustc, err := exec.LookPath("rustc")
	p.must(err)
	parts := filepath.Join(rustc, "../../share/rust-wasip1-"+strings.Fields(p.rustCommand("rustc", "--version"))[1])
	if _, err := os.Stat(parts); err != nil {
		p.Fatalf("%v: run make toolchains", err)
	}
	p.rustCommand("env", "RUSTC_BOOTSTRAP=1", "RUSTFLAGS=-Zforce-unstable-if-unmarked -Cembed-bitcode=yes -Cpanic=abort -Copt-level=0",
		"cargo", "build", "--release", "--locked", "--target=wasm32-wasip1", "--target-dir", p.path("std"), "--package=std",
		"--manifest-path", parts+"/lib/rustlib/src/rust/library/sysroot/Cargo.toml")
	lib := p.path("sysroot/lib/rustlib/wasm32-wasip1/lib")
	p.must(os.MkdirAll(filepath.Dir(lib), 0o777))
	p.must(os.Rename(p.path("std/wasm32-wasip1/release/deps"), lib))
	p.must(os.Symlink(parts+"/usr/lib/wasm32-wasi", lib+"/self-contained"))
}

func (p project) rustCommand(name string, args ...string) string {
	p.Helper()
	var messages strings.Builder
	cmd := exec.CommandContext(p.Context(), name, args...)
	cmd.Stderr = &messages
	out, err := cmd.Output()
	if err != nil {
		p.Fatalf("%s: %v\n%s%s", cmd, err, out, &messages)
	}
	return strings.TrimSpace(string(out))
}
