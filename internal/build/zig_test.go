//go:build toolchains

package build_test

import (
	"os"
	"path/filepath"
	"testing"
)

const zigBolt = `const shamal = @import("shamal");
// const unused = @import("unused.zig");
pub const panic = shamal.panic;
comptime { shamal.register(Bolt); }
const Bolt = struct {
    pub noinline fn execute(_: *Bolt, _: shamal.Tuple, out: shamal.Output) void {
        out.emit(.{ .url = "http://", .text = @import("lib/text.zig").text });
    }
};
`

func newZigProject(t *testing.T, source string) project {
	p := newProject(t, "a: {module: a.wasm, build: {lang: zig, dir: a}")
	p.write("a/main.zig", source)
	return p
}

func TestZigRebuildsOnlyWhenAnImportedOrEmbeddedFileChanges(t *testing.T) {
	p := newZigProject(t, zigBolt)
	p.write("a/lib/text.zig", `pub const text = @embedFile("text.txt");`)
	p.write("a/lib/text.txt", "first text, too long for the optimiser to turn into operands")
	p.builds("a")
	p.moduleHas("\x0eshamal_call_v1", "first text, too long for the optimiser to turn into operands", "main.Bolt.execute", "!\x06_start", "!.debug_", "!"+p.dir)
	if files, _ := filepath.Glob(p.path("a/*")); len(files) != 2 {
		t.Errorf("among the sources: %v", files)
	}

	p.write("a/unused.zig", "not Zig")
	p.builds()

	p.write("a/lib/text.txt", "second text, too long for the optimiser to turn into operands")
	p.builds("a")
	p.moduleHas("second text, too long for the optimiser to turn into operands")

	p.write("a/lib/text.zig", "pub const text = undeclared_name;")
	p.fails("text.zig:1:", "undeclared_name")
}

func TestZigWithoutTheSDKIsACommandAndSeesComputedEmbeds(t *testing.T) {
	p := newZigProject(t, `pub fn main() void { _ = @import("std").posix.write(1, @embedFile("text" ++ ".txt")) catch {}; }
pub const panic = @import("std").debug.no_panic;`)
	p.write("a/text.txt", "first-text")
	p.builds("a")
	p.moduleHas("\x06_start", "first-text", "!shamal_call_v1")
	p.must(os.Remove(p.path("a/text.txt")))
	p.fails("text.txt")
}

func TestZigSaysWhatIsMissing(t *testing.T) {
	p := newZigProject(t, "pub const panic = @import(\"shamal\").panic;\n")
	p.fails("registers no component")
	p.write("a/main.zig", "comptime { @import(\"shamal\").register(struct {}); }\n")
	p.fails("add `pub const panic = shamal.panic;`")

	t.Setenv("PATH", t.TempDir())
	p.fails("zig is not on PATH", "micromamba install -c conda-forge zig=0.15.2")

	p.must(os.Remove(p.path("a/main.zig")))
	p.fails("has no main.zig")
}
