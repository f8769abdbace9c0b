//go:build toolchains && linux

package rig

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"syscall"
	"testing"
	"time"
)

// A fault that did nothing would let every run pass, so each lever is tested.

func TestMain(m *testing.M) {
	Dispatch(func(args []string) int {
		if err := fillADisk(args[0]); err != nil {
			fmt.Println(err)
			return 1
		}
		return 0
	})
	os.Exit(m.Run())
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func fillADisk(dir string) error {
	disk, err := mountDisk(dir)
	if err != nil {
		return err
	}
	write := func() error { return os.WriteFile(filepath.Join(dir, "file"), []byte("text"), 0o600) }
	first, err := disk.Fill()
	if err != nil {
		return err
	}
	second, err := disk.Fill()
	if err := errors.Join(err, first()); err != nil {
		return err
	}
	if err := write(); !errors.Is(err, syscall.ENOSPC) {
		return errors.Join(errors.New("the disk is not full"), err)
	}
	return errors.Join(second(), write())
}

func TestADiskIsFullUntilItsLastFaultEndsAndGoesWithTheEnclosure(t *testing.T) {
	dir := t.TempDir()
	status, err := Enclose(t.Context(), dir)
	if left, _ := os.ReadDir(dir); status != 0 || err != nil || len(left) > 0 {
		t.Errorf("status %d, error %v, and it left %v", status, err, left)
	}
}

func TestASeveredShareFailsAndDoesNotLookEmpty(t *testing.T) {
	s := &Share{link: filepath.Join(t.TempDir(), "link"), target: t.TempDir()}
	blob := filepath.Join(s.link, "blob")
	must(t, errors.Join(s.point(s.target), os.WriteFile(blob, nil, 0o600)))
	restore, err := s.Sever()
	must(t, err)
	if _, err := os.Stat(blob); !errors.Is(err, syscall.ELOOP) {
		t.Errorf("got %v", err)
	}
	must(t, restore())
	_, err = os.Stat(blob)
	must(t, err)
}

func TestALinkIsCutDelayedAndReset(t *testing.T) {
	target, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	defer target.Close()
	front, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	var link Link
	var running sync.WaitGroup
	t.Cleanup(running.Wait)
	running.Go(func() { link.serve(t.Context(), &running, front, target.Addr().String()) })
	near, err := net.Dial("tcp", front.Addr().String())
	must(t, err)
	defer near.Close()
	far, err := target.Accept()
	must(t, err)
	defer far.Close()
	send := func(conn net.Conn) { _, err := conn.Write([]byte{1}); must(t, err) }
	receive := func(conn net.Conn, within time.Duration) error {
		must(t, conn.SetReadDeadline(time.Now().Add(within)))
		_, err := conn.Read([]byte{0})
		return err
	}
	const while = 200 * time.Millisecond

	mend := link.Cut()
	send(near)
	if err := receive(far, while); !errors.Is(err, os.ErrDeadlineExceeded) {
		t.Errorf("across a cut: %v", err)
	}
	mend()
	must(t, receive(far, time.Minute))

	link.Delay(while)
	start := time.Now()
	send(far)
	if must(t, receive(near, time.Minute)); time.Since(start) < while {
		t.Error("it was not delayed")
	}

	broken := link.Reset()
	if nearErr, farErr := receive(near, time.Minute), receive(far, time.Minute); broken != 1 || !errors.Is(nearErr, syscall.ECONNRESET) || !errors.Is(farErr, io.EOF) {
		t.Errorf("a reset broke %d, and gave %v and %v", broken, nearErr, farErr)
	}
}

func TestTheGaugeSeesLeaks(t *testing.T) {
	binary := filepath.Join(t.TempDir(), "leaky")
	if output, err := exec.Command("go", "build", "-buildvcs=false", "-o", binary, "./testdata/leaky").CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	gauge, err := NewGauge(binary)
	must(t, err)
	cmd := exec.Command(binary)
	in, inErr := cmd.StdinPipe()
	out, outErr := cmd.StdoutPipe()
	must(t, errors.Join(inErr, outErr, cmd.Start()))
	defer func() { must(t, errors.Join(in.Close(), cmd.Wait())) }()
	answers := bufio.NewScanner(out)
	leak := func() Usage {
		fmt.Fprintln(in)
		answers.Scan()
		usage, err := gauge.Read(cmd.Process.Pid)
		must(t, err)
		return usage
	}
	if a, b := leak(), leak(); b.Goroutines < 200 || b.Goroutines > 1000 || b.Descriptors-a.Descriptors < 100 || b.Memory-a.Memory < 4<<20 || b.Threads == 0 {
		t.Errorf("it went from %+v to %+v", a, b)
	}
}

func TestAProcessIsStoppedUntilItsLastPauseEnds(t *testing.T) {
	cmd := exec.Command("sleep", "3600")
	must(t, cmd.Start())
	defer func() { _, _ = cmd.Process.Kill(), cmd.Wait() }()
	next := func(options int) (status syscall.WaitStatus, changed bool) {
		pid, err := syscall.Wait4(cmd.Process.Pid, &status, syscall.WUNTRACED|syscall.WCONTINUED|options, nil)
		must(t, err)
		return status, pid != 0
	}
	var pauses Pauses
	first, second := pauses.Pause(cmd.Process.Pid), pauses.Pause(cmd.Process.Pid)
	if status, _ := next(0); !status.Stopped() {
		t.Fatalf("it was not stopped: %v", status)
	}
	first()
	if status, changed := next(syscall.WNOHANG); changed {
		t.Fatalf("it went on with a pause left: %v", status)
	}
	second()
	if status, _ := next(0); !status.Continued() {
		t.Errorf("it did not go on: %v", status)
	}
}
