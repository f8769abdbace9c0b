// Top is a bolt that emits the most frequent words, in order, when its input ends.
package main

import (
	"cmp"
	"errors"
	"slices"
	"strconv"

	shamal "github.com/shamal-stream/shamal/guest-sdk/go"
)

type entry struct {
	word  string
	count int64
}

type ranking struct {
	// limit is how many words to emit, or 0 for all.
	limit           int
	leaders         []entry
	total, distinct int64
}

func newTop() shamal.Bolt {
	r := &ranking{limit: 10}
	return shamal.Bolt{Fields: []string{"word", "count"}, Open: r.open, Execute: r.add, Finish: r.finish}
}

func (r *ranking) open(task *shamal.Task) error {
	if config := task.Config(); config.Has("limit") {
		r.limit = int(config.Int("limit"))
	}
	if r.limit < 0 {
		return errors.New("config limit is negative: give a number of words, or 0 for all")
	}
	return nil
}

func (r *ranking) add(in shamal.Tuple, _ *shamal.Output) error {
	e := entry{in.String("word"), in.Int("count")}
	r.total += e.count
	r.distinct++
	r.leaders = append(r.leaders, e)
	if r.limit > 0 && len(r.leaders)/2 >= r.limit {
		r.rank()
	}
	return nil
}

// rank sorts the leaders, ties by word, and drops those past the limit.
func (r *ranking) rank() {
	slices.SortFunc(r.leaders, func(a, b entry) int {
		return cmp.Or(cmp.Compare(b.count, a.count), cmp.Compare(a.word, b.word))
	})
	if r.limit > 0 {
		r.leaders = r.leaders[:min(r.limit, len(r.leaders))]
	}
}

func (r *ranking) finish(out *shamal.Output) error {
	r.rank()
	for _, e := range r.leaders {
		out.Emit(shamal.String("word", e.word), shamal.Int("count", e.count))
	}
	out.Info(strconv.FormatInt(r.total, 10) + " words, " + strconv.FormatInt(r.distinct, 10) + " distinct")
	return nil
}

func init() { shamal.Register(newTop()) }

func main() {}
