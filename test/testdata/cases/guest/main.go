// Command guest is every SDK component of the tests of `shamal test`. Its first
// argument chooses which.
package main

import (
	"crypto/rand"
	"errors"
	"io"
	"os"
	"strings"
	"time"

	shamal "github.com/shamal-stream/shamal/guest-sdk/go"
)

func init() {
	switch os.Args[1] {
	case "obey":
		shamal.Register(shamal.Bolt{Fields: []string{"word"}, Streams: []shamal.Stream{{Name: "other"}}, Execute: obey, Finish: finish})
	case "sum":
		shamal.Register(newSum())
	case "tally":
		shamal.Register(shamal.Bolt{Stateful: true, Execute: tally, Tick: report, Finish: report})
	case "count":
		shamal.Register(newCount())
	}
}

func main() {}

var (
	started = time.Now()
	seen    int64
)

func obey(in shamal.Tuple, out *shamal.Output) error {
	if seen++; in.Has("line") {
		for word := range strings.FieldsSeq(in.String("line")) {
			out.Emit(shamal.String("word", word))
		}
		return nil
	}
	switch do := in.String("do"); do {
	case "echo":
		out.Emit(shamal.Rest(in))
	case "other":
		out.Stream("other").Emit(shamal.String("from", in.Input().Component+" "+in.Input().Stream))
	case "config":
		out.Emit(shamal.Rest(out.Config()))
	case "mount":
		text, err := os.ReadFile("/data/note.txt")
		out.Emit(shamal.Text("word", text))
		return err
	case "sleep":
		time.Sleep(time.Duration(in.Int("ms")) * time.Millisecond)
	case "clock":
		out.Emit(shamal.String("now", time.Now().UTC().Format(time.RFC3339)), shamal.Int("age", int64(time.Since(started).Seconds())))
	case "random":
		out.Emit(shamal.String("word", rand.Text()[:8]))
	case "big":
		out.Emit(shamal.String("word", strings.Repeat("x", 2000)))
	case "hog":
		out.Emit(shamal.Int("size", len(strings.Repeat("x", 100<<20))))
	case "flaky":
		if seen < 3 {
			return errors.New("not yet")
		}
		out.Emit(shamal.Int("seen", seen))
	default:
		return misbehave(do, out)
	}
	return nil
}

func misbehave(do string, out *shamal.Output) error {
	switch do {
	case "reject":
		return shamal.Reject(errors.New("no good"))
	case "unavailable":
		return shamal.Unavailable(errors.New("the database is down"))
	case "panic":
		panic("boom")
	case "spin":
		for {
			seen++
		}
	}
	out.Warn("told to " + do)
	return errors.New(do)
}

func finish(out *shamal.Output) error {
	if out.Config().Has("total") {
		out.Emit(shamal.Int("n", seen))
	}
	return nil
}

// tally adds n to its key's total, and may then misbehave.
func tally(in shamal.Tuple, out *shamal.Output) error {
	state := out.State()
	total := shamal.Int("total", state.Get("total").Int()+in.Int("n"))
	if in.Has("seconds") {
		state.PutFor(time.Duration(in.Int("seconds"))*time.Second, total)
	} else {
		state.Put(total)
	}
	if in.Has("then") {
		return misbehave(in.String("then"), out)
	}
	return nil
}

func report(out *shamal.Output) error {
	for key, state := range out.Keys() {
		out.Emit(shamal.Rest(key), shamal.Int("total", state.Get("total").Int()))
		state.Delete("total")
	}
	return nil
}

// newSum holds its tuples until a tick or a drain, or for ever with `deaf`.
func newSum() shamal.RichBolt {
	var held []shamal.Tuple
	var sum int64
	release := func(out *shamal.RichOutput) error {
		if len(held) > 0 && !out.Config().Has("deaf") {
			out.Anchor(held...).Emit(shamal.Int("sum", sum), shamal.Int("at", time.Now().Unix()))
			out.Ack(held...)
			held, sum = nil, 0
		}
		return nil
	}
	return shamal.RichBolt{Tick: release, Drain: release, Execute: func(in shamal.Tuple, _ *shamal.RichOutput) {
		if in.Has("panic") {
			panic("boom")
		}
		sum, held = sum+in.Int("n"), append(held, in)
	}}
}

// newCount emits a number an hour up to `last`, or with `burst` never returns.
func newCount() shamal.Spout {
	var n int64
	return shamal.Spout{Next: func(out *shamal.Source) error {
		for out.Config().Has("burst") {
			n++
			out.Emit(shamal.Int("n", n))
		}
		if out.Config().Has("quiet") {
			return nil
		}
		if n++; out.Config().Has("last") && n > out.Config().Int("last") {
			return io.EOF
		}
		out.Emit(shamal.Int("n", n), shamal.Int("hour", time.Now().UTC().Hour()))
		out.Wait(time.Hour)
		return nil
	}}
}
