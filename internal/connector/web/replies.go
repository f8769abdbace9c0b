package web

import (
	"bytes"
	"context"
	"maps"
	"slices"

	"github.com/vmihailenco/msgpack/v5"
)

// reply is what a reply bolt sends to a spout's task. A call has the task, a
// newline and a list of these. Its answer has the places of those that did not fit.
type reply struct {
	Request string `msgpack:"r"`
	Message int    `msgpack:"m"`
	Flight  uint64 `msgpack:"f"`
	Text    []byte `msgpack:"t"`
}

func (s *spout) serveReplies(_ context.Context, call []byte) ([]byte, error) {
	var all []reply
	_, list, _ := bytes.Cut(call, []byte("\n"))
	if err := msgpack.Unmarshal(list, &all); err != nil {
		return nil, err
	}
	var tooLarge []int
	s.mu.Lock()
	defer s.mu.Unlock()
	for i, one := range all {
		if r := s.waiting[one.Request]; r != nil && one.Message < r.emitted && !r.replies.add(one, s.MaxReply) {
			tooLarge = append(tooLarge, i)
		}
	}
	return msgpack.Marshal(tooLarge)
}

// replies are those of one request. The zero value is ready.
type replies struct {
	byMessage map[int]*attempts
	// size adds up those of the messages.
	size int
}

// attempts keeps apart what each flight of one message has replied.
type attempts struct {
	// flights ends with the last to reply.
	flights []*attempt
	// loose replies have no flight, so that only their text tells them from their replays.
	loose   attempt
	seen    map[string]bool
	dropped bool
}

type attempt struct {
	flight uint64
	texts  [][]byte
	// size counts a comma with each text.
	size int
}

// maxFlights is enough for the flight that will complete to outlast the stragglers of earlier ones.
const maxFlights = 4

func (r *replies) of(message int) *attempts {
	if r.byMessage == nil {
		r.byMessage = map[int]*attempts{}
	}
	if r.byMessage[message] == nil {
		r.byMessage[message] = new(attempts)
	}
	return r.byMessage[message]
}

// add reports whether the reply fits.
func (r *replies) add(one reply, limit int) bool {
	all := r.of(one.Message)
	r.size -= all.size()
	fits := all.dropped || all.add(one, limit-r.size)
	r.size += all.size()
	return fits
}

func (all *attempts) add(one reply, room int) bool {
	if one.Flight != 0 {
		return all.promote(one.Flight).add(one.Text, room-all.loose.size)
	}
	if all.seen == nil {
		all.seen = map[string]bool{}
	}
	if !all.seen[string(one.Text)] && !all.loose.add(one.Text, room-all.largest()) {
		return false
	}
	all.seen[string(one.Text)] = true
	return true
}

// promote makes a flight the last to reply.
func (all *attempts) promote(flight uint64) *attempt {
	a := &attempt{flight: flight}
	if at := slices.IndexFunc(all.flights, func(a *attempt) bool { return a.flight == flight }); at >= 0 {
		a = all.flights[at]
		all.flights = slices.Delete(all.flights, at, at+1)
	} else if len(all.flights) == maxFlights {
		all.flights = slices.Delete(all.flights, 0, 1)
	}
	all.flights = append(all.flights, a)
	return a
}

func (a *attempt) add(text []byte, room int) bool {
	if a.size+len(text)+1 > room {
		return false
	}
	a.texts, a.size = append(a.texts, text), a.size+len(text)+1
	return true
}

func (all *attempts) size() int { return all.largest() + all.loose.size }

func (all *attempts) largest() (size int) {
	for _, a := range all.flights {
		size = max(size, a.size)
	}
	return size
}

// texts are those of the flight that completed, or of one that got as far, and then the loose ones.
func (all *attempts) texts() (fullest [][]byte) {
	for _, a := range all.flights {
		if len(a.texts) >= len(fullest) {
			fullest = a.texts
		}
	}
	return slices.Concat(fullest, all.loose.texts)
}

// drop forgets the replies of a dead letter, and ignores any that are still on their way.
func (r *replies) drop(message int) {
	all := r.of(message)
	r.size -= all.size()
	*all = attempts{dropped: true}
}

func (r *replies) appendJSON(dst []byte) []byte {
	dst = append(dst, '[')
	for _, message := range slices.Sorted(maps.Keys(r.byMessage)) {
		for _, text := range r.byMessage[message].texts() {
			dst = append(append(dst, text...), ',')
		}
	}
	return append(bytes.TrimSuffix(dst, []byte(",")), ']')
}
