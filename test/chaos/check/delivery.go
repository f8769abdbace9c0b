package check

import (
	"encoding/json"
	"fmt"
)

func (v *Verdict) judgeDelivery(input ledger, e Evidence) {
	delivered := make([]int, len(input))
	eachLine(v, "sink", e.Sink, func(m Message) {
		switch {
		case !input.has(m):
			v.violate(Invented, fmt.Sprintf("the sink has %+v", m))
		case !m.Healthy():
			v.violate(PoisonPassed, fmt.Sprintf("the sink has %+v", m))
		default:
			delivered[m.N]++
		}
	})
	dead := v.readLetters(input, e.DeadLetters)
	for n, m := range input {
		if v.Messages++; !m.Healthy() {
			v.Poison++
		}
		if delivered[n]+dead[n] == 0 {
			v.violate(Lost, fmt.Sprintf("%+v", m))
		}
		v.SinkRepeats += max(0, delivered[n]-1)
		v.LetterRepeats += max(0, dead[n]-1)
	}
}

// readLetters counts the dead letters of each message.
func (v *Verdict) readLetters(input ledger, listing []byte) []int {
	dead := make([]int, len(input))
	var letters []struct {
		Component, Cause, Error string
		Message                 json.RawMessage
	}
	if err := json.Unmarshal(listing, &letters); err != nil {
		v.violate(Unreadable, "the list of dead letters: "+err.Error())
	}
	for _, letter := range letters {
		var m Message
		known := json.Unmarshal(letter.Message, &m) == nil && input.has(m)
		if known {
			dead[m.N]++
		}
		if !known || m.Healthy() {
			v.violate(HealthyLetter, fmt.Sprintf("%.200s, for %s in %q: %.300q", letter.Message, letter.Cause, letter.Component, letter.Error))
		}
	}
	return dead
}
