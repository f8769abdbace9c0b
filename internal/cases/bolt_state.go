package cases

import (
	"cmp"

	"github.com/shamal-stream/shamal/internal/state"
)

func (b *boltTrial) openState() error {
	scratch, err := state.InMemory(b.now)
	if err != nil {
		return err
	}
	b.state = &scratch
	if b.initial != nil {
		err = b.initial.store(scratch, b.subject.Inputs[0].Fields)
	}
	return b.ended(err)
}

// ended takes a call's error, and keeps or undoes the call's writes as the engine would.
func (b *boltTrial) ended(err error) error {
	if b.state == nil {
		return err
	}
	if err != nil {
		b.state.Rollback()
	}
	return cmp.Or(err, b.state.Commit())
}
