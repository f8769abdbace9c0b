// Step is a bolt that passes each message on and logs what it does. With the
// config fail_first it fails a message's first delivery, and with last it emits nothing.
package main

import (
	"errors"

	shamal "github.com/shamal-stream/shamal/guest-sdk/go"
)

func newStep() shamal.Bolt {
	var failFirst, last bool
	seen := map[string]bool{}
	return shamal.Bolt{
		Fields: []string{"text"},
		Open: func(task *shamal.Task) error {
			config := task.Config()
			failFirst = config.Has("fail_first") && config.Bool("fail_first")
			last = config.Has("last") && config.Bool("last")
			return nil
		},
		Execute: func(in shamal.Tuple, out *shamal.Output) error {
			text := in.String("text")
			sees, again := "sees "+text, seen[text]
			if seen[text] = true; again {
				sees += " again"
			}
			switch {
			case failFirst && !again:
				out.Info(sees + " and fails it")
				return errors.New("the first delivery fails on purpose")
			case last:
				out.Info(sees + " and acks it")
			default:
				out.Info(sees + ", passes it on and acks it")
				out.Emit(shamal.Rest(in))
			}
			return nil
		},
	}
}

func init() { shamal.Register(newStep()) }

func main() {}
