// Spout is the spout of docs/conformance.md.
package main

import (
	"errors"
	"io"
	"strconv"
	"time"

	shamal "github.com/shamal-stream/shamal/guest-sdk/go"
	"github.com/shamal-stream/shamal/guest-sdk/go/conformance/lifecycle"
)

// bad and pause are -1 if the config lacks them.
var n, count, bad, pause int64

func init() {
	shamal.Register(shamal.Spout{
		Streams:    lifecycle.Streams,
		Open:       open,
		Next:       next,
		Verdict:    verdict,
		Activate:   lifecycle.Log("activated"),
		Deactivate: lifecycle.Log("deactivated"),
		Close:      lifecycle.Log("closed"),
	})
}

func main() {}

func open(task *shamal.Task) (err error) {
	if err := lifecycle.Open(task); err != nil {
		return err
	}
	config := task.Config()
	optional := func(name string) int64 {
		if config.Has(name) {
			return config.Int(name)
		}
		return -1
	}
	count, bad, pause = config.Int("count"), optional("bad"), optional("pause")
	if cursor := task.ResumeCursor(); cursor != nil {
		n, err = strconv.ParseInt(string(cursor), 10, 64)
	}
	return err
}

func next(out *shamal.Source) error {
	for paused := false; !paused && n < count && out.Room() > 0; n++ {
		send(out)
		if paused = n == pause; paused {
			out.Wait(250 * time.Millisecond)
		}
	}
	out.Progress(n, count)
	if n >= count {
		return io.EOF
	}
	return nil
}

func send(out *shamal.Source) {
	value, cursor := shamal.Int("value", n), strconv.AppendInt(nil, n+1, 10)
	switch {
	case n == bad:
		out.BadInput(shamal.BadInput{Origin: "origin", Err: errors.New("reason"), Raw: []byte("raw"), Cursor: cursor})
	case n%4 == 0:
		out.Cursor(cursor).Emit(value)
	case n%4 == 1:
		out.ID(1<<63 + uint64(n)).Cursor(cursor).Emit(value)
	case n%4 == 2:
		out.Untracked().Cursor(cursor).Emit(value)
	default:
		out.Stream("side").Direct(1).Cursor(cursor).Emit(value)
	}
}

func verdict(task *shamal.Task, id uint64, outcome shamal.Outcome) error {
	word := "acked "
	if outcome == shamal.DeadLettered {
		word = "dead "
	}
	task.Info(word + strconv.FormatUint(id, 10))
	return nil
}
