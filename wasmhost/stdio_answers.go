package wasmhost

import (
	"errors"

	"github.com/shamal-stream/shamal/internal/component"
	"github.com/shamal-stream/shamal/internal/tuple"
	"github.com/shamal-stream/shamal/wasmhost/internal/guestlog"
)

var failureCauses = map[string]component.Cause{
	"error":       component.Error,
	"reject":      component.Reject,
	"unavailable": component.Unavailable,
}

// answers holds a stdio bolt's answers until their round is settled.
type answers struct {
	list []answer
	// arrays holds, as msgpack, the tuples of the answers from list[emitted] on.
	arrays  []byte
	emitted int
	anchor  [1]component.ID
}

type answer struct {
	// size is that of its array, or 0 for a failure.
	size   int
	cause  component.Cause
	reason string
}

func (a *answers) count() int { return len(a.list) }

// areLarge says that the tuples should not wait for the end of the round. Sending
// them early risks duplicates, where an early ack would risk a loss.
func (a *answers) areLarge() bool { return len(a.arrays) > keptBufferSize/2 }

func (a *answers) add(line []byte) error {
	if isBlank(line) {
		return errors.New("it is blank")
	}
	arrays, err := tuple.FromJSON(a.arrays, line)
	if err != nil {
		return err
	}
	value := arrays[len(a.arrays):]
	if tuple.IsMap(value) {
		return a.addFailure(value)
	}
	if !tuple.IsArray(value) {
		return errors.New("it is neither an array nor an object")
	}
	for element := range tuple.Items(value) {
		if !tuple.IsMap(element) {
			return errors.New("the array holds something other than an object")
		}
	}
	a.arrays, a.list = arrays, append(a.list, answer{size: len(value)})
	return nil
}

func (a *answers) addFailure(object []byte) error {
	var name, value []byte
	members := 0
	for name, value = range tuple.Fields(object) {
		members++
	}
	cause, known := failureCauses[string(name)]
	if members != 1 || !known {
		return errors.New("an object to emit goes inside [ ]")
	}
	reason, ok := tuple.String(value)
	if !ok {
		return errors.New("the reason is not a string")
	}
	a.list = append(a.list, answer{cause: cause, reason: guestlog.Printable(reason, maxReasonSize)})
	return nil
}

// emit sends the tuples that are held, each anchored to its input.
func (a *answers) emit(inputs []component.ID, out component.Output) error {
	for rest := a.arrays; a.emitted < len(a.list); a.emitted++ {
		size := a.list[a.emitted].size
		if size == 0 {
			continue
		}
		a.anchor[0] = inputs[a.emitted]
		for element := range tuple.Items(rest[:size]) {
			if err := out.Emit(0, component.AnyTask, a.anchor[:], element); err != nil {
				return err
			}
		}
		rest = rest[size:]
	}
	a.arrays = emptied(a.arrays)
	return nil
}

// settle emits what is left, then acks or fails each input that has an answer.
func (a *answers) settle(inputs []component.ID, out component.Output) error {
	if err := a.emit(inputs, out); err != nil {
		return err
	}
	for i, answer := range a.list {
		if answer.size > 0 {
			out.Ack(inputs[i])
		} else {
			out.Fail(inputs[i], answer.cause, answer.reason)
		}
	}
	a.list, a.emitted = a.list[:0], 0
	return nil
}
