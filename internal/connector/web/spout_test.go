package web_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/shamal-stream/shamal/internal/component"
	"github.com/shamal-stream/shamal/internal/connector"
	"github.com/shamal-stream/shamal/internal/connector/connectortest"
	"github.com/shamal-stream/shamal/internal/connector/web"
	"github.com/shamal-stream/shamal/internal/grant"
	"github.com/shamal-stream/shamal/internal/topology"
	"github.com/shamal-stream/shamal/internal/tuple"
)

func replying(config string) string {
	return connectortest.SpoutFile("http", config) + "bolts: {r: {uses: reply, inputs: [{from: s}]}}\n"
}

// rig stands for the engine and the supervisor, around a spout and any reply bolt, on a fake clock.
type rig struct {
	*testing.T
	spout    component.Spout
	reply    component.Bolt
	services sync.Map
	down     error
}

func (r *rig) Serve(method string, service component.Service) func() {
	r.services.Store(method, service)
	return func() { r.services.Delete(method) }
}

func (r *rig) Call(ctx context.Context, method string, call []byte) ([]byte, error) {
	task, err := web.Addressee(call)
	service, served := r.services.Load(task.ReplyMethod())
	if method != web.RelayMethod || err != nil || !served || r.down != nil {
		return nil, errors.Join(err, r.down)
	}
	return service.(component.Service)(ctx, call)
}

func (r *rig) must(err error) {
	r.Helper()
	if err != nil {
		r.Fatal(err)
	}
}

func withRig(t *testing.T, text string, test func(*rig)) {
	synctest.Test(t, func(t *testing.T) {
		r, task := &rig{T: t}, connectortest.Task()
		task.Supervisor, task.MaxTupleSize = r, 1000
		parsed, err := topology.Parse(text, "topology.yaml", t.TempDir(), nil)
		r.must(err)
		for i := range parsed.Components {
			d, err := connector.Define(parsed, &parsed.Components[i], grant.NewGate(nil))
			if r.must(err); i == 0 {
				r.spout, err = d.OpenSpout(t.Context(), task)
			} else {
				r.reply, err = d.OpenBolt(t.Context(), task)
			}
			r.must(err)
		}
		defer r.spout.Close()
		r.must(r.spout.Activate())
		test(r)
	})
}

type pending struct {
	*rig
	answer chan web.Answer
	leave  context.CancelFunc
}

func (r *rig) post(body string) pending {
	service, _ := r.services.Load(web.Task{Spout: "s"}.RequestMethod())
	ctx, leave := context.WithCancel(r.Context())
	p := pending{r, make(chan web.Answer, 1), leave}
	go func() {
		answer, _ := service.(component.Service)(ctx, []byte(body))
		p.answer <- web.ParseAnswer(answer)
	}()
	synctest.Wait()
	return p
}

func (p pending) waits() {
	p.Helper()
	if synctest.Wait(); len(p.answer) > 0 {
		a := <-p.answer
		p.Fatalf("answered too soon: %d %s", a.Status, a.Text)
	}
}

func (p pending) gets(status int, text string) {
	p.Helper()
	if a := <-p.answer; a.Status != status || !strings.Contains(string(a.Text), text) {
		p.Errorf("got %d %s, want %d %s", a.Status, a.Text, status, text)
	}
}

func (r *rig) next(room int) []component.Message {
	var out connectortest.SpoutOutput
	_, err := r.spout.Next(room, &out)
	r.must(err)
	return out.Messages
}

func (r *rig) settle(deadLettered bool, messages ...component.Message) {
	for _, m := range messages {
		r.must(r.spout.Settled([]component.Verdict{{ID: m.ID, DeadLettered: deadLettered}}))
	}
}

type inFlight struct {
	connectortest.Output
	flight uint64
}

func (o *inFlight) Flight(component.ID) uint64 { return o.flight }

// answer gives the reply bolt a tuple for each value, as descendants of a message.
func (r *rig) answer(m component.Message, flight uint64, values ...string) *connectortest.Output {
	value, _ := tuple.Field(m.Tuple, "_request")
	var objects []string
	for _, v := range values {
		objects = append(objects, fmt.Sprintf(`{"_request":%s,"v":%q}`, connectortest.JSON(value), v))
	}
	out := &inFlight{flight: flight}
	r.must(r.reply.Execute(connectortest.Batch(r, objects...), out))
	return &out.Output
}

func TestEachFormOfBodyGivesTheSameMessages(t *testing.T) {
	withRig(t, connectortest.SpoutFile("http", "{}"), func(r *rig) {
		for body, count := range map[string]int{
			`{"n":1}`: 1, "{\n  \"n\": 1\n}\n": 1, "\uFEFF{\"n\":1}\r\n": 1, `[{"n":1},{"n":2}]`: 2, "[\n{\"n\":1},\n{\"n\":2}\n]": 2,
			"{\"n\":1}\n{\"n\":2}": 2, "\r\n{\"n\":1}\r\n\r\n{\"n\":2}\r\n": 2, " [] ": 0,
		} {
			p, messages := r.post(body), r.next(10)
			var got []string
			for _, m := range messages {
				got = append(got, connectortest.JSON(m.Tuple))
			}
			if r.settle(false, messages...); !slices.Equal(got, numbers(count)) {
				r.Errorf("%q gave %s", body, got)
			}
			p.gets(200, fmt.Sprintf(`{"acked":%d,"dead_lettered":0}`, count))
		}
	})
}

func TestABadBodyEmitsNothingAndSaysWhere(t *testing.T) {
	withRig(t, connectortest.SpoutFile("http", "{}"), func(r *rig) {
		for body, want := range map[string]string{
			"": "empty", "n=1": "line 1, column", "{}\n\n{\"n\":\n{}": "line 3, column", "{}\n7\n": "line 2 is JSON, but not an object",
			"[\n{},\n{,}\n]": "line 3, column", "[{},7]": "item 2", "7": "not an object", "{}{}": "line 1, column 3", "\x1f\x8b\x08": "compressed",
			strings.Repeat(`{"a":`, 200): "too deep",
		} {
			r.post(body).gets(400, want)
		}
		r.post(`{}`+"\n"+`{"a":"`+strings.Repeat("x", 1000)+`"}`).gets(413, "message 2")
		if got := r.next(10); len(got) > 0 {
			r.Errorf("emitted %v", got)
		}
	})
}

func TestTheAnswerWaitsForEveryVerdictAndOthersAreTurnedAway(t *testing.T) {
	withRig(t, "max_pending: 2\n"+connectortest.SpoutFile("http", "{}"), func(r *rig) {
		p := r.post("[{},{},{}]")
		r.post("{}").gets(429, "behind")
		first := r.next(2)
		r.settle(true, first[0])
		r.settle(false, first[1])
		p.waits()
		later, rest := r.post("{}"), r.next(10)
		r.settle(false, rest[0])
		p.gets(200, `{"acked":2,"dead_lettered":1}`)
		later.waits()
		r.settle(false, rest[1])
		later.gets(200, `{"acked":1,`)
	})
}

func TestWaitingIsBoundedInTimeAndBytes(t *testing.T) {
	withRig(t, "worker_memory: 256MiB\n"+connectortest.SpoutFile("http", "{timeout: 20s}"), func(r *rig) {
		began, slow, messages := time.Now(), r.post("[{},{}]"), r.next(1)
		unstarted := r.post("{}" + strings.Repeat(" ", 4<<20))
		unstarted.waits()
		if r.post("{}").gets(429, "behind"); time.Since(began) != 0 {
			r.Error("the bytes that wait were not counted")
		}
		unstarted.gets(429, "took nothing")
		if slow.gets(504, "2 of 2 messages"); time.Since(began) != 20*time.Second {
			r.Errorf("it timed out after %s", time.Since(began))
		}
		gone := r.post("{}")
		gone.leave()
		synctest.Wait()
		if messages = append(messages, r.next(10)...); len(messages) != 2 {
			r.Errorf("%d messages were emitted, want those of the request that had begun", len(messages))
		}
		r.settle(false, messages...)
	})
}

func TestStoppingAnswersEveryone(t *testing.T) {
	withRig(t, connectortest.SpoutFile("http", "{}"), func(r *rig) {
		whole, stuck, part, none := r.post("{}"), r.post("{}"), r.post("[{},{}]"), r.post("{}")
		messages := r.next(3)
		r.must(r.spout.Deactivate())
		none.gets(web.NotTaken, "not active")
		r.post("{}").gets(web.NotTaken, "not active")
		part.waits()
		r.settle(false, messages[0], messages[2])
		whole.gets(200, `"acked":1`)
		part.gets(503, "first 1 of 2")
		r.must(r.spout.Close())
		stuck.gets(503, "may have been processed")
	})
}

func TestAReplayDoesNotDoubleTheReplies(t *testing.T) {
	withRig(t, replying("{}"), func(r *rig) {
		p, other := r.post(`[{"_request":"s/0/FORGED/0"},{},{},{}]`), r.post("{}")
		m := r.next(10)
		r.answer(m[1], 0, "joined")
		r.answer(m[1], 0, "joined", "too")
		for flight := range uint64(10) {
			r.answer(m[0], flight+1, "early")
		}
		r.answer(m[0], 11, "same")
		r.answer(m[0], 9, "straggler")
		r.answer(m[0], 11, "same", "last")
		r.answer(m[2], 20, "dead")
		r.settle(true, m[2])
		r.answer(m[2], 20, "dead")
		r.settle(false, m[0], m[1], m[3], m[4])
		p.gets(200, `{"acked":3,"dead_lettered":1,"replies":[{"v":"same"},{"v":"same"},{"v":"last"},{"v":"joined"},{"v":"too"}]}`)
		other.gets(200, `"replies":[]`)
	})
}

func TestAReplyIsAckedOnceItIsInOrItsCallerHasGone(t *testing.T) {
	withRig(t, replying("{max_reply: 20}"), func(r *rig) {
		p, m := r.post("{}"), r.next(1)[0]
		r.down = errors.New("machine b is down")
		wantFails(r.T, r.answer(m, 1, "a"), 1, component.Unavailable, "machine b is down")
		r.down = nil
		wantFails(r.T, r.answer(m, 2, "a", "b"), 0, 0, "")
		wantFails(r.T, r.answer(m, 3, "a", "b", "c"), 1, component.Reject, "max_reply")
		wantFails(r.T, execute(r.T, r.reply, `{}`, `{"_request":7}`, `{"_request":"s/-1/R/0"}`), 3, component.Reject, "copy that field")
		p.leave()
		synctest.Wait()
		wantFails(r.T, r.answer(m, 4, "a", "b", "c"), 0, 0, "")
		r.must(r.spout.Close())
		wantFails(r.T, r.answer(m, 5, "a"), 0, 0, "")
	})
}
