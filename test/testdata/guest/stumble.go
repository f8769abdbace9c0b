package main

import (
	"errors"

	shamal "github.com/shamal-stream/shamal/guest-sdk/go"
)

var stumbled bool

func init() { behaviours["stumble"] = stumble }

// stumble fails the first tuple that it gets, and passes all others on.
func stumble(in shamal.Tuple, out *shamal.Output) error {
	if !stumbled {
		stumbled = true
		return errors.New("stumbled")
	}
	return pass(in, out)
}
