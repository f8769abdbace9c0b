// Package pace holds processes to a shared quota of CPU, with no privileges:
// each pays for what it has used into a page that they all map, and waits while
// the account is overdrawn. It knows nothing of tenants or guests.
package pace

import (
	"context"
	"errors"
	"math"
	"os"
	"sync/atomic"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

const (
	// burst is how much unused time an account keeps.
	burst = 100 * time.Millisecond
	// payPeriod spaces the system calls that read a process's CPU time.
	payPeriod = time.Millisecond
	// longestNap is how soon a waiter learns that the quota was lifted.
	longestNap = 100 * time.Millisecond
)

type page struct {
	// paidUntil is when, on the machine's monotonic clock, the CPU used so far will have been earned.
	paidUntil atomic.Int64
	// cores holds the bits of a float. Zero is no quota.
	cores atomic.Uint64
	// collected is all the CPU time that has been paid for the processes that joined.
	collected atomic.Int64
	// waitedAt is when a process last had to wait.
	waitedAt atomic.Int64
}

// Account is one process's view of a quota. Any goroutine may use it.
type Account struct {
	file   *os.File
	memory []byte
	page   *page
	// Go's monotonic clock is cheap, but starts anew in each process.
	opened   time.Time
	openedAt time.Duration

	// paidAt is when this process last paid, and paid how much in all.
	paidAt, paid atomic.Int64
	// reported is the sum of what Reconcile has heard.
	reported atomic.Int64
}

// New makes an account with no quota. Its file is in dir, with no name.
func New(dir string) (*Account, error) {
	file, err := os.CreateTemp(dir, "cpu-")
	if err != nil {
		return nil, err
	}
	if err := errors.Join(os.Remove(file.Name()), file.Truncate(int64(unsafe.Sizeof(page{})))); err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return Join(file)
}

// Join opens the account whose File this process has inherited, and takes over the file.
func Join(file *os.File) (*Account, error) {
	memory, err := unix.Mmap(int(file.Fd()), 0, int(unsafe.Sizeof(page{})), unix.PROT_READ|unix.PROT_WRITE, unix.MAP_SHARED)
	if err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return &Account{file: file, memory: memory, page: (*page)(unsafe.Pointer(&memory[0])), opened: time.Now(), openedAt: clock(unix.CLOCK_MONOTONIC)}, nil
}

// File is for a child process to Join.
func (a *Account) File() *os.File { return a.file }

// Close must follow every other call.
func (a *Account) Close() error { return errors.Join(unix.Munmap(a.memory), a.file.Close()) }

func clock(id int32) time.Duration {
	var now unix.Timespec
	_ = unix.ClockGettime(id, &now) // It fails only for a clock that does not exist.
	return time.Duration(now.Nano())
}

// ProcessCPU is all that this process has used.
func ProcessCPU() time.Duration { return clock(unix.CLOCK_PROCESS_CPUTIME_ID) }

func (a *Account) now() int64 { return int64(a.openedAt + time.Since(a.opened)) }

// WaitedWithin reports whether any process has been held up that recently.
func (a *Account) WaitedWithin(period time.Duration) bool {
	at := a.page.waitedAt.Load()
	return at != 0 && a.now()-at < int64(period)
}

// Cores is the quota, or zero for none.
func (a *Account) Cores() float64 { return math.Float64frombits(a.page.cores.Load()) }

// SetCores sets the quota for every process. Zero lifts it.
func (a *Account) SetCores(cores float64) {
	old := math.Float64frombits(a.page.cores.Swap(math.Float64bits(cores)))
	if old == cores {
		return
	}
	// A debt is reckoned again and not forgiven, since a tenant can change its share of a machine at will.
	now := a.now()
	if owed := a.page.paidUntil.Swap(now) - now; owed > 0 {
		a.charge(time.Duration(float64(owed)*old), now)
	}
}

// Pace pays for this process's CPU time, and returns once that has been earned or ctx ends.
func (a *Account) Pace(ctx context.Context) {
	now := a.now()
	if last := a.paidAt.Load(); now-last >= int64(payPeriod) && a.paidAt.CompareAndSwap(last, now) {
		used := int64(ProcessCPU())
		used -= a.paid.Swap(used)
		a.page.collected.Add(used)
		a.charge(time.Duration(used), now)
	}
	a.wait(ctx, now)
}

// Wait returns once the present debt has been earned or ctx ends, and pays nothing.
func (a *Account) Wait(ctx context.Context) { a.wait(ctx, a.now()) }

// Charge pays for a process that has not joined.
func (a *Account) Charge(used time.Duration) { a.charge(used, a.now()) }

// Reconcile hears that the processes which joined have used that much more, and pays
// what they have not: a process that dies leaves the time since its last Pace unpaid.
func (a *Account) Reconcile(used time.Duration) {
	if short := a.reported.Add(int64(used)) - a.page.collected.Load(); short > 0 {
		a.page.collected.Add(short)
		a.Charge(time.Duration(short))
	}
}

func (a *Account) wait(ctx context.Context, now int64) {
	// Debt that others run up meanwhile is theirs to wait out, so nobody starves.
	for until := a.page.paidUntil.Load(); now < min(until, a.page.paidUntil.Load()) && ctx.Err() == nil; now = a.now() {
		a.page.waitedAt.Store(now)
		time.Sleep(min(time.Duration(until-now), longestNap))
	}
}

func (a *Account) charge(used time.Duration, now int64) {
	for cores := a.Cores(); cores > 0; {
		before := a.page.paidUntil.Load()
		if a.page.paidUntil.CompareAndSwap(before, max(before, now-int64(burst))+int64(float64(used)/cores)) {
			return
		}
	}
}
