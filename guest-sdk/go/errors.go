package shamal

import (
	"errors"

	"github.com/shamal-stream/shamal/guest-sdk/go/internal/abi"
)

// Reject marks err as permanent: the message that it fails becomes a dead
// letter without a retry. The mark survives wrapping. Reject(nil) is nil.
func Reject(err error) error { return withCause(abi.CauseReject, err) }

// Unavailable marks err as an outage of something that the bolt depends on: the
// message is retried with back-off, at no cost in attempts. The mark survives
// wrapping. Unavailable(nil) is nil.
func Unavailable(err error) error { return withCause(abi.CauseUnavailable, err) }

type causeError struct {
	error
	cause byte
}

func (e *causeError) Unwrap() error { return e.error }

func withCause(cause byte, err error) error {
	if err == nil {
		return nil
	}
	return &causeError{err, cause}
}

// explain turns an error into the flag and the reason of a record.
func explain(err error) (cause byte, reason string) {
	if err == nil {
		return abi.CauseError, "no reason was given"
	}
	var marked *causeError
	if errors.As(err, &marked) {
		cause = marked.cause
	}
	if reason = err.Error(); len(reason) > maxReason {
		end := maxReason
		for end > 0 && reason[end]&0xc0 == 0x80 { // Never cut inside a character.
			end--
		}
		reason = reason[:end] + "..."
	}
	return cause, reason
}

// fieldError is the panic of a bad field access. Unwinding, unlike a zero value
// and a sticky error, keeps a bolt from acting on data that was never there.
type fieldError struct {
	tuple   Tuple
	message string
}

func (e *fieldError) Error() string { return e.message }
