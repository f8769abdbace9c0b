//go:build linux

package logbook

import (
	"os"
	"os/exec"
	"syscall"
	"testing"
)

// A limit on file size cuts a write short, as a full disk does. It binds a
// whole process, so the test runs in one of its own.
func TestAWriteCutShortLosesOnlyWhatIsCounted(t *testing.T) {
	const inChild = "SHAMAL_TEST_FILE_LIMIT"
	if os.Getenv(inChild) == "" {
		child := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$")
		child.Env = append(os.Environ(), inChild+"=1")
		if output, err := child.CombinedOutput(); err != nil {
			t.Fatalf("%v\n%s", err, output)
		}
		return
	}
	var usual syscall.Rlimit
	must(t, syscall.Getrlimit(syscall.RLIMIT_FSIZE, &usual))
	b := newBook(t, 1<<20)
	say(t, b, "0\n")
	line := uint64(b.last().size()) // to within the few digits by which times differ
	must(t, syscall.Setrlimit(syscall.RLIMIT_FSIZE, &syscall.Rlimit{Cur: line * 5 / 2, Max: usual.Max}))
	sayNumbers(t, b, 1, 5)
	sayNumbers(t, b, 5, 8)
	must(t, syscall.Setrlimit(syscall.RLIMIT_FSIZE, &usual))
	must(t, b.Close())
	expectLog(t, b.dir, "0", "1", "log lines dropped: 6, because they could not be written: write "+segment{}.path(b.dir)+": file too large")
}
