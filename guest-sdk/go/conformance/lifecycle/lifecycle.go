// Package lifecycle has what the guests of docs/conformance.md do alike.
package lifecycle

import (
	"errors"

	shamal "github.com/shamal-stream/shamal/guest-sdk/go"
)

// Streams are those that each guest declares.
var Streams = []shamal.Stream{{Name: "default"}, {Name: "side", Fields: []string{"value"}}}

// Open fails if the config says to.
func Open(task *shamal.Task) error {
	if config := task.Config(); config.Has("refuse") {
		return errors.New(config.String("refuse"))
	}
	return nil
}

// Log returns a function that logs line.
func Log(line string) func(*shamal.Task) error {
	return func(task *shamal.Task) error {
		task.Info(line)
		return nil
	}
}

// Failure returns the error of the op error, reject or unavailable.
func Failure(op, why string) error {
	switch err := errors.New(why); op {
	case "reject":
		return shamal.Reject(err)
	case "unavailable":
		return shamal.Unavailable(err)
	default:
		return err
	}
}
