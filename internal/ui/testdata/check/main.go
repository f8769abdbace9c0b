// Check is the bolt that the UI's tests upload. It logs each message's note, takes wait_ms over it,
// and fails the message whose n is fail_on, with that note in its error.
package main

import (
	"errors"
	"time"

	shamal "github.com/shamal-stream/shamal/guest-sdk/go"
)

func newCheck() shamal.Bolt {
	failOn, wait := int64(-1), time.Duration(0)
	return shamal.Bolt{
		Fields: []string{"n", "note"},
		Open: func(task *shamal.Task) error {
			config := task.Config()
			if config.Has("fail_on") {
				failOn = config.Int("fail_on")
			}
			if config.Has("wait_ms") {
				wait = time.Duration(config.Int("wait_ms")) * time.Millisecond
			}
			return nil
		},
		Execute: func(in shamal.Tuple, out *shamal.Output) error {
			time.Sleep(wait)
			out.Info("sees " + in.String("note"))
			if in.Int("n") == failOn {
				return errors.New("refuses " + in.String("note"))
			}
			out.Emit(shamal.Rest(in))
			return nil
		},
	}
}

func init() { shamal.Register(newCheck()) }

func main() {}
