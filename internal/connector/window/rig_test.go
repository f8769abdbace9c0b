package window_test

import (
	"context"
	"encoding/json"
	"slices"
	"strings"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/shamal-stream/shamal/internal/component"
	"github.com/shamal-stream/shamal/internal/connector/connectortest"
	"github.com/shamal-stream/shamal/internal/state"
	"github.com/shamal-stream/shamal/internal/tuple"
)

type tester interface {
	Helper()
	Fatalf(string, ...any)
	Cleanup(func())
}

// rig calls a bolt as the engine would. Its inputs are grouped by k.
type rig struct {
	tester
	state     state.Scratch
	bolt      component.Windowed
	task      component.Task
	watermark int64
	hold      int64
	out       output
	nextID    component.ID
	// flying are the results with no verdict yet, and delivered all that were emitted.
	flying    []result
	settled   []component.Verdict
	delivered []string
}

type result struct {
	id   uint64
	time int64
	json string
}

type output struct {
	connectortest.Output
	state state.Scratch
}

func (o *output) Fail(id component.ID, cause component.Cause, reason string) bool {
	o.state.Failed(id)
	return o.Output.Fail(id, cause, reason)
}

func boltFile(uses, config string) string {
	inputs := "{from: a, grouping: fields, fields: [k]}"
	if uses == "join" {
		inputs += ", {from: b, grouping: fields, fields: [k]}"
	}
	return "spouts: {a: {uses: generate}, b: {uses: generate}}\nbolts:\n  w:\n    uses: " + uses + "\n    config: " + config + "\n    inputs: [" + inputs + "]\n"
}

func newRig(t tester, uses, config string) *rig {
	r := &rig{tester: t, task: connectortest.Task(), nextID: 1}
	var err error
	r.state, err = state.InMemory(time.Now)
	r.must(err)
	t.Cleanup(func() { r.state.Close() })
	r.out.state, r.task.State, r.task.Keys, r.task.Read = r.state, r.state, [][]string{{"k"}, {"k"}}, []bool{true, false}
	r.restart(uses, config)
	return r
}

func (r *rig) must(err error) {
	if r.Helper(); err != nil {
		r.Fatalf("%v", err)
	}
}

// restart loses the results in flight, and the watermark.
func (r *rig) restart(uses, config string) {
	definition, err := connectortest.Define("/", nil, boltFile(uses, config))
	r.must(err)
	bolt, err := definition.OpenBolt(context.Background(), r.task)
	r.must(err)
	r.bolt, r.watermark, r.flying, r.settled = bolt.(component.Windowed), component.NoTime, nil, nil
}

func (r *rig) execute(source int, stamp component.Stamp, t []byte) {
	r.Helper()
	r.must(r.bolt.Execute(&component.Input{Source: source, First: r.nextID, Data: t, Ends: []uint32{uint32(len(t))}, Stamps: []component.Stamp{stamp}}, &r.out))
	r.must(r.state.Commit())
	if settled := len(r.out.Acked) + len(r.out.Fails); settled != int(r.nextID) {
		r.Fatalf("%d inputs were settled %d times", r.nextID, settled)
	}
	r.nextID++
}

func (r *rig) tuple(object string) []byte {
	t, err := tuple.FromJSON(nil, []byte(object))
	r.must(err)
	return t
}

// send takes a time in seconds.
func (r *rig) send(source int, seconds int64, objects ...string) {
	r.Helper()
	for _, object := range objects {
		r.execute(source, component.Stamp{Time: seconds * 1000, Watermark: component.NoTime}, r.tuple(object))
	}
}

func (r *rig) Emit(id uint64, _ int, at int64, t []byte) error {
	r.flying = append(r.flying, result{id, at, connectortest.JSON(t)})
	return tuple.Check(t)
}

func (r *rig) advance(room int) (more bool) {
	r.Helper()
	before := len(r.flying)
	outlook, err := r.bolt.Advance(&component.Moment{Watermark: r.watermark, Settled: r.settled, Room: room}, r)
	r.must(err)
	r.must(r.state.Commit())
	if r.settled, r.hold = nil, outlook.Hold; len(r.flying)-before > room {
		r.Fatalf("emitted %d results with room for %d", len(r.flying)-before, room)
	}
	for _, f := range r.flying {
		if f.time < outlook.Hold {
			r.Fatalf("the watermark is held at %d, past %+v", outlook.Hold, f)
		}
	}
	return outlook.More
}

func (r *rig) settle(index int) {
	r.settled, r.delivered = append(r.settled, component.Verdict{ID: r.flying[index].id}), append(r.delivered, r.flying[index].json)
	r.flying = slices.Delete(r.flying, index, index+1)
}

// fire returns the results up to a watermark in seconds, or EndOfTime.
func (r *rig) fire(watermark int64) []string {
	r.Helper()
	if r.watermark = watermark; watermark != component.EndOfTime {
		r.watermark *= 1000
	}
	before := len(r.delivered)
	for r.advance(1000) || len(r.flying) > 0 {
		for len(r.flying) > 0 {
			r.settle(0)
		}
	}
	return r.delivered[before:]
}

// want writes the first hour of 1970 short, as in {"window_start":"01:30",.
func (r *rig) want(got []string, want ...string) {
	r.Helper()
	short := strings.NewReplacer("1970-01-01T00:", "", `Z"`, `"`, `"window_`, `"`)
	if diff := cmp.Diff(strings.Join(want, "\n"), short.Replace(strings.Join(got, "\n"))); diff != "" {
		r.Fatalf("results (-want +got):\n%s", diff)
	}
}

func (r *rig) wantRejected(reasons ...string) {
	r.Helper()
	if len(r.out.Fails) != len(reasons) {
		r.Fatalf("got the failures %+v, want %q", r.out.Fails, reasons)
	}
	for i, fail := range r.out.Fails {
		if fail.Cause != component.Reject || !strings.Contains(fail.Reason, reasons[i]) {
			r.Fatalf("got %+v, want a rejection with %q", fail, reasons[i])
		}
	}
}

func (r *rig) entries() map[string]string {
	all := map[string]string{}
	r.must(r.state.Scan(nil, []byte{0xff}, func(key, value []byte) bool {
		all[string(key)] = string(value)
		return true
	}))
	return all
}

func decode[T any](r *rig, text string) (value T) {
	r.must(json.Unmarshal([]byte(text), &value))
	return value
}
