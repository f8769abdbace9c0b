// Source is a rich spout that emits one message and logs its verdict.
package main

import (
	"io"

	shamal "github.com/shamal-stream/shamal/guest-sdk/go"
)

const text = "hello"

var source = shamal.Spout{
	Fields: []string{"text"},
	Next: func(out *shamal.Source) error {
		out.Info("emits " + text)
		out.ID(1).Emit(shamal.String("text", text))
		return io.EOF
	},
	Verdict: func(task *shamal.Task, _ uint64, outcome shamal.Outcome) error {
		if outcome == shamal.Acked {
			task.Info("hears that " + text + " is fully processed")
		} else {
			task.Warn("hears that " + text + " is a dead letter")
		}
		return nil
	},
}

func init() { shamal.Register(source) }

func main() {}
