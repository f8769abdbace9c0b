package cases

import (
	"errors"
	"fmt"
	"sync/atomic"

	"github.com/shamal-stream/shamal/internal/tuple"
)

// Emits are kept until they are compared, and each one resets limits.timeout in
// some calls, so a guest that emits for ever needs a bound of its own.
const (
	maxEmits     = 2_000_000
	maxEmitBytes = 256 << 20
)

var errTooManyEmits = fmt.Errorf("the case has passed its limit of %d tuples or %d MiB emitted; give it less input", maxEmits, maxEmitBytes>>20)

// emitBudget counts a case's emits. Any goroutine may call it.
type emitBudget struct{ tuples, bytes atomic.Int64 }

func (b *emitBudget) spend(t []byte) error {
	if b.tuples.Add(1) > maxEmits || b.bytes.Add(int64(len(t))) > maxEmitBytes {
		return errTooManyEmits
	}
	return nil
}

// checkEmit judges a tuple as the engine does: a refusal drops the tuple, and
// an error breaks the instance.
func (t *trial) checkEmit(stream int, data []byte) (refusal string, err error) {
	if err := t.budget.spend(data); err != nil {
		return "", err
	}
	if streams := len(t.descriptions[t.subject.Name].Streams); stream < 0 || stream >= streams {
		return "", fmt.Errorf("emitted on stream %d, but declares %d streams", stream, streams)
	}
	if limit := t.settings.MaxTupleSize; len(data) > limit {
		return fmt.Sprintf("emitted a tuple of %d bytes, and the limit is %d", len(data), limit), nil
	}
	if err := tuple.Check(data); errors.Is(err, tuple.ErrTooDeep) {
		return "emitted a bad tuple: " + err.Error(), nil
	} else if err != nil {
		return "", fmt.Errorf("emitted a bad tuple: %w", err)
	}
	return "", nil
}
