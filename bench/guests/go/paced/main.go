// Paced is a spout that emits lines at a fixed rate, and times each from when it was due to its ack.
package main

import (
	"io"
	"time"

	"github.com/shamal-stream/shamal/bench/guests/go/span"
	shamal "github.com/shamal-stream/shamal/guest-sdk/go"
)

type paced struct {
	lines []string
	// lead is how many messages go untimed, at the start.
	rate, messages, lead uint64
	emitted, settled     uint64
	began                time.Time
	micros               []int64
}

func init() {
	p := new(paced)
	shamal.Register(shamal.Spout{Fields: []string{"line"}, Streams: span.Streams, Open: p.open, Next: p.next, Verdict: p.verdict})
}

func (p *paced) open(task *shamal.Task) error {
	config := task.Config()
	p.rate, p.messages, p.lead = config.Uint("rate"), config.Uint("messages"), config.Uint("lead")
	p.micros = make([]int64, 0, p.messages)
	for line := range config.Field("lines").Elements() {
		p.lines = append(p.lines, line.String())
	}
	return nil
}

func (p *paced) due(message uint64) time.Duration {
	return time.Duration(message * uint64(time.Second) / p.rate)
}

func (p *paced) next(out *shamal.Source) error {
	if p.settled == p.messages {
		latencies := make([]shamal.Field, len(p.micros))
		for i, micros := range p.micros {
			latencies[i] = shamal.Int("", micros)
		}
		out.Stream("span").Emit(shamal.Array("latencies", latencies...))
		return io.EOF
	}
	if p.emitted == 0 {
		p.began = time.Now()
	}
	for now := time.Since(p.began); p.emitted < p.messages && p.due(p.emitted) <= now; p.emitted++ {
		if out.Room() == 0 {
			return nil
		}
		out.ID(p.emitted).Emit(shamal.String("line", p.lines[p.emitted%uint64(len(p.lines))]))
	}
	out.Wait(time.Millisecond)
	return nil
}

func (p *paced) verdict(_ *shamal.Task, id uint64, _ shamal.Outcome) error {
	p.settled++
	if id >= p.lead {
		p.micros = append(p.micros, (time.Since(p.began) - p.due(id)).Microseconds())
	}
	return nil
}

func main() {}
