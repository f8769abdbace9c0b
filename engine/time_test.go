package engine

import (
	"errors"
	"fmt"
	"maps"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/shamal-stream/shamal/internal/component"
	"github.com/shamal-stream/shamal/internal/topology"
	"github.com/shamal-stream/shamal/internal/tuple"
)

// onlooker is a Windowed bolt that notes what it is told of time.
type onlooker struct {
	mu sync.Mutex
	// furthest is the highest watermark of any instance.
	furthest int64
	stamps   map[int]component.Stamp
	late     []int
}

type onlookerInstance struct {
	component.Stateless
	*onlooker
}

func (o *onlooker) watermark() int64 {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.furthest
}

func (o onlookerInstance) Execute(in *component.Input, out output) error {
	o.mu.Lock()
	defer o.mu.Unlock()
	for i, stamp := range in.Stamps {
		n := numberOf(in.Tuple(i))
		if o.stamps[n] = stamp; stamp.Time < o.furthest {
			o.late = append(o.late, n)
		}
		out.Ack(in.ID(i))
	}
	return nil
}

func (o onlookerInstance) Advance(now *component.Moment, _ component.Results) (component.Outlook, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if now.Watermark != component.EndOfTime {
		o.furthest = max(o.furthest, now.Watermark)
	}
	return component.Outlook{Hold: component.EndOfTime}, nil
}

func (r *rig) onlook(inputs ...string) *onlooker {
	o := &onlooker{furthest: component.NoTime, stamps: map[int]component.Stamp{}}
	c := r.bolt("window", func(component.Task) component.Bolt { return onlookerInstance{onlooker: o} })
	for _, input := range inputs {
		c.Inputs = append(c.Inputs, grouped(input, topology.Global))
	}
	d := r.definitions["window"]
	d.Stateful, d.Windowed = true, true
	r.definitions["window"] = d
	return o
}

func inSeconds(lag time.Duration) *topology.EventTime {
	return &topology.EventTime{Field: "n", Unit: time.Second, Lag: lag, Idle: time.Minute, Ahead: time.Hour}
}

func slowly(pause time.Duration) rich {
	return rich{execute: func(n int, in id, out output) error {
		time.Sleep(pause)
		return relay.execute(n, in, out)
	}}
}

// trickle emits numbers, and then has nothing to say and does not end.
func trickle(ns ...int) *scripted {
	return &scripted{next: func(out component.SpoutOutput) (pause component.Pause, err error) {
		for ; len(ns) > 0 && err == nil; ns = ns[1:] {
			err = out.Emit(&component.Message{Task: component.AnyTask, Tuple: numbered(ns[0]), Tracking: component.Tracked})
		}
		return component.Pause{Wait: time.Hour}, err
	}}
}

func TestStampsAreInheritedAndAReplayIsNeverLate(t *testing.T) {
	onOneAndThreeWorkers(t, func(t *testing.T, r *rig) {
		r.MaxPending = 16
		r.spout("s", (&numbers{count: 300}).open).Time = inSeconds(2 * time.Second)
		var tries tally
		c := r.bolt("step", rich{execute: func(n int, in id, out output) error {
			if n%70 == 5 && tries.add(n) < 7 {
				out.Fail(in, component.Unavailable, "not now")
				return nil
			}
			return slowly(10*time.Millisecond).execute(n, in, out)
		}}.open, from("s"))
		c.Parallelism, c.Tasks = 3, 3
		o := r.onlook("step")
		r.run()
		equal(t, "late", o.late, nil)
		equal(t, "first", o.stamps[0], component.Stamp{Time: 0, Watermark: component.NoTime})
		equal(t, "replayed", o.stamps[75], component.Stamp{Time: 75_000, Watermark: 72_000})
		equal(t, "the watermark moved", o.watermark() > 100_000, true)
	})
}

func TestWatermarksStayBehindUntrackedTuples(t *testing.T) {
	onOneAndThreeWorkers(t, func(t *testing.T, r *rig) {
		r.Ackers = 0
		next := 0
		r.spout("s", (&scripted{next: func(out component.SpoutOutput) (component.Pause, error) {
			next++
			return component.Pause{Wait: time.Millisecond, Exhausted: next == 400}, out.Emit(&component.Message{Task: component.AnyTask, Tuple: numbered(next)})
		}}).open).Time = inSeconds(0)
		c := r.bolt("step", slowly(20*time.Millisecond).open, from("s"))
		c.Parallelism, c.Tasks = 2, 2
		o := r.onlook("step")
		r.run()
		equal(t, "late", o.late, nil)
		equal(t, "the watermark moved", o.watermark() > 100_000, true)
	})
}

func TestWhatIsReadAgainAfterTheLossOfAMachineIsNotLate(t *testing.T) {
	simulate(t, func(t *testing.T, r *rig) {
		r.MaxPending = 4
		r.spout("s", (&numbers{count: 1000}).open).Time = inSeconds(0)
		r.bolt("step", slowly(10*time.Millisecond).open, from("s"))
		o := r.onlook("step")
		r.start()
		time.Sleep(time.Second)
		r.stores.setOutage(errors.New("down"))
		time.Sleep(3 * time.Second)
		if got := o.watermark(); got < 50_000 || got > 100_000 {
			t.Errorf("the watermark is %d, and positions were last stored at about 90,000", got)
		}
		r.running[0].cancel()
		<-r.running[0].exited
		r.stores.positions = maps.Clone(r.stores.secured)
		r.stores.setOutage(nil)
		r.crash(0)
		r.wait()
		equal(t, "late", o.late, nil)
		equal(t, "read again", r.spoutCounts("s").Emitted > 800, true)
	})
}

func TestAQuietSourceHoldsWindowsBackUntilItIsIdleAndAnEndedOneDoesNot(t *testing.T) {
	onOneAndThreeWorkers(t, func(t *testing.T, r *rig) {
		r.spout("ended", (&numbers{count: 3}).open).Time = inSeconds(0)
		r.spout("behind", trickle(100).open).Time = inSeconds(0)
		ahead := r.spout("ahead", trickle(5000).open)
		ahead.Time = inSeconds(time.Second)
		ahead.Time.Idle = 10 * time.Minute
		o := r.onlook("ended", "behind", "ahead")
		r.start()
		time.Sleep(50 * time.Second)
		equal(t, "at first", o.watermark(), 100_000)
		time.Sleep(20 * time.Second)
		equal(t, "with one idle", o.watermark(), 4_999_000)
		time.Sleep(1000*time.Second - 70*time.Second)
		if got := o.watermark() - 4_999_000; got < 999_000 || got > 1_000_000 {
			t.Errorf("with all idle it ran on by %d ms in 1,000 s", got)
		}
	})
}

func TestADeactivatedSourceIsNotIdle(t *testing.T) {
	simulate(t, func(t *testing.T, r *rig) {
		r.spout("s", trickle(100).open).Time = inSeconds(0)
		o := r.onlook("s")
		r.start()
		time.Sleep(time.Second)
		r.running[0].SetActive(false)
		time.Sleep(10 * time.Minute)
		equal(t, "watermark", o.watermark(), 100_000)
	})
}

func TestArrivalTimeFollowsTheClockBehindWhatIsPending(t *testing.T) {
	onOneAndThreeWorkers(t, func(t *testing.T, r *rig) {
		began := time.Now().UnixMilli()
		r.spout("s", trickle(7).open)
		r.bolt("step", slowly(20*time.Second).open, from("s"))
		o := r.onlook("step")
		r.start()
		time.Sleep(25 * time.Second)
		o.mu.Lock()
		defer o.mu.Unlock()
		equal(t, "late", o.late, nil)
		equal(t, "stamp", o.stamps[7].Time, began)
		equal(t, "the watermark is near the present", time.Now().UnixMilli()-o.furthest <= markPeriod.Milliseconds(), true)
	})
}

func TestAMessageWithNoUsableTimeIsADeadLetterAndMovesNoWatermark(t *testing.T) {
	simulate(t, func(t *testing.T, r *rig) {
		r.spout("s", trickle(10, int(time.Now().Unix())+7200, 11).open).Time = inSeconds(0)
		o := r.onlook("s")
		r.start()
		time.Sleep(time.Second)
		equal(t, "watermark", o.watermark(), 11_000)
		if dead := r.stores.dead(); len(dead) != 1 || !strings.Contains(dead[0].Error, "over 1h0m0s in the future") {
			t.Errorf("got %+v", dead)
		}
	})
}

func TestTimesAsPeopleWriteThem(t *testing.T) {
	const now, moment = 2e12, 1553372469000 // 2019-03-23T20:21:09Z
	for _, test := range []struct {
		json string
		unit time.Duration
		want any
	}{
		{`"2019-03-23T20:21:09Z"`, 0, moment},
		{`"2019-03-23t20:21:09z"`, 0, moment},
		{`"2019-03-23 20:21:09"`, time.Second, moment},
		{`"2019-03-23 20:21:09.2509"`, 0, moment + 250},
		{`"2019-03-23T22:21:09+02:00"`, 0, moment},
		{`"2019-03-23 15:21:09-0500"`, 0, moment},
		{`"2019-03-23 20:21:09.5+00"`, 0, moment + 500},
		{`"2019-03-23 20:21"`, 0, moment - 9000},
		{`"1970-01-02"`, 0, 86_400_000},
		{`1553372469`, time.Second, moment},
		{`"1553372469"`, time.Second, moment},
		{`1553372469.001`, time.Second, moment + 1},
		{`1553372469000`, time.Millisecond, moment},
		{`1553372469000999`, time.Microsecond, moment},
		{`1553372469000999999`, time.Nanosecond, moment},
		{`-1`, time.Microsecond, -1},
		{`0`, time.Second, 0},
		{`1553372469`, 0, "a number needs its unit"},
		{`1553372469000`, time.Second, "in the future"},
		{`18446744073709551615`, time.Second, "in the future"},
		{`1e300`, time.Second, "in the future"},
		{`-9223372036854775808`, time.Second, "before the year 1"},
		{`"NaN"`, time.Second, "write it as"},
		{`"23/03/2019 20:21"`, 0, "write it as"},
		{`"2019-02-30"`, 0, "write it as"},
		{`""`, 0, "write it as"},
		{`null`, 0, "write it as"},
	} {
		message, _ := tuple.FromJSON(nil, []byte(`{"at":`+test.json+`}`))
		got, err := eventTime(message, &topology.EventTime{Field: "at", Unit: test.unit}, now)
		if text, refused := test.want.(string); refused && !strings.Contains(fmt.Sprint(err), text) || !refused && (err != nil || fmt.Sprint(got) != fmt.Sprint(test.want)) {
			t.Errorf("%s: got %d, %v, want %v", test.json, got, err, test.want)
		}
	}
}

func TestAPositionOfEitherFormatResumes(t *testing.T) {
	head := "\x02\x01" + strings.Repeat("\x07", 16)
	for stored, want := range map[string]position{
		"\x01" + head + "cursor":                                 {cursor: []byte("cursor"), latest: component.NoTime},
		"\x02" + head + "\xe8\x03\x00\x00\x00\x00\x00\x00cursor": {cursor: []byte("cursor"), latest: 1000},
	} {
		resumed, _ := Resume([]byte(stored))
		if got, err := parsePosition(resumed); err != nil || fmt.Sprint(got) != fmt.Sprint(want) || resumed[0] != stored[0] {
			t.Errorf("%q: got %+v, %v", stored, got, err)
		}
	}
}
