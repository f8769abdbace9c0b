package pace

import (
	"bufio"
	"context"
	"fmt"
	"os"
	"os/exec"
	"sync"
	"testing"
	"time"
)

const (
	// patience only keeps a broken test from hanging.
	patience = 2 * time.Minute
	// work is the CPU time that each child uses.
	work = 150 * time.Millisecond
)

func TestMain(m *testing.M) {
	if os.Args[len(os.Args)-1] != "as-child" {
		m.Run()
		return
	}
	account, err := Join(os.NewFile(3, "account"))
	if err != nil {
		panic(err)
	}
	fmt.Println("joined")
	var spinners sync.WaitGroup
	for range 2 {
		spinners.Go(func() {
			for ProcessCPU() < work {
				account.Pace(context.Background())
			}
		})
	}
	spinners.Wait()
	time.Sleep(payPeriod) // so that the next call pays for the rest
	account.Pace(context.Background())
}

func succeeds(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func newAccount(t *testing.T, cores float64) *Account {
	dir := t.TempDir()
	account, err := New(dir)
	succeeds(t, err)
	t.Cleanup(func() { succeeds(t, account.Close()) })
	if left, _ := os.ReadDir(dir); len(left) > 0 {
		t.Errorf("it left %v", left)
	}
	account.SetCores(cores)
	return account
}

// spin starts processes that each do their work on an account, and returns what waits for them.
func spin(t *testing.T, account *Account, count int) (wait func()) {
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	t.Cleanup(cancel)
	var children []*exec.Cmd
	for range count {
		child := exec.CommandContext(ctx, os.Args[0], "as-child")
		child.ExtraFiles, child.Stderr, child.Env = []*os.File{account.File()}, os.Stderr, append(os.Environ(), "GORACE=atexit_sleep_ms=0")
		stdout, err := child.StdoutPipe()
		succeeds(t, err)
		succeeds(t, child.Start())
		_, err = bufio.NewReader(stdout).ReadString('\n')
		succeeds(t, err)
		children = append(children, child)
	}
	return func() {
		for _, child := range children {
			succeeds(t, child.Wait())
		}
	}
}

// A busy machine only makes this take longer, so the bound is no claim about speed.
func TestProcessesTogetherUseNoMoreThanTheQuota(t *testing.T) {
	t.Parallel()
	const cores, children = 0.2, 3
	account, began := newAccount(t, cores), time.Now()
	spin(t, account, children)()
	if earned := time.Duration(cores * float64(time.Since(began)+burst)); children*work > earned {
		t.Errorf("they used %s, and had earned %s", children*work, earned)
	}
}

func (a *Account) owed() time.Duration { return time.Duration(a.page.paidUntil.Load() - a.now()) }

func TestLiftingTheQuotaFreesThoseWhoWait(t *testing.T) {
	t.Parallel()
	account := newAccount(t, 1e-7)
	wait := spin(t, account, 2)
	for deadline := time.Now().Add(patience); account.owed() < 2*patience; time.Sleep(time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("nobody paid")
		}
	}
	account.SetCores(0)
	wait()
}

func TestAWaitEndsWithItsContext(t *testing.T) {
	account := newAccount(t, 1)
	account.charge(time.Hour, account.now())
	ctx, cancel := context.WithTimeout(t.Context(), 10*time.Millisecond)
	defer cancel()
	if account.Pace(ctx); ctx.Err() == nil {
		t.Error("it did not wait")
	}
}

func TestADebtOutlastsAChangeOfQuota(t *testing.T) {
	account := newAccount(t, 1)
	account.charge(100*time.Hour, account.now())
	for _, step := range []struct{ cores, hours float64 }{{1, 100}, {0.5, 200}, {4, 25}, {0, 0}, {1, 0}} {
		if account.SetCores(step.cores); account.owed().Round(time.Hour).Hours() != step.hours {
			t.Errorf("at %g cores it owes %s, want %gh", step.cores, account.owed(), step.hours)
		}
	}
}

func TestOnlyWhatProcessesLeftUnpaidIsCharged(t *testing.T) {
	t.Parallel()
	account := newAccount(t, 0)
	spin(t, account, 1)()
	account.SetCores(float64(work) / float64(1000*time.Hour))
	if account.Reconcile(work); account.owed() > 0 {
		t.Errorf("the child had paid, and it owes %s", account.owed())
	}
	account.SetCores(1)
	for _, step := range []struct{ more, hours float64 }{{10, 10}, {0, 10}, {5, 15}} {
		if account.Reconcile(time.Duration(step.more) * time.Hour); account.owed().Round(time.Hour).Hours() != step.hours {
			t.Errorf("it owes %s, want %gh", account.owed(), step.hours)
		}
	}
}

func TestIdleTimeIsNotSavedUp(t *testing.T) {
	account := newAccount(t, 0.5)
	later := account.now() + int64(time.Hour)
	account.charge(time.Second, later)
	if got := time.Duration(account.page.paidUntil.Load() - later); got != 2*time.Second-burst {
		t.Errorf("after an idle hour, a second costs %s", got)
	}
}
