//go:build linux

package main

import (
	"math/rand/v2"
	"time"
)

const (
	// A burst has up to largestBurst faults, which start up to longestGap apart.
	largestBurst = 12
	longestGap   = 1500 * time.Millisecond
	// silence is the cluster's lease and worker timeout. A fault may be shorter or longer.
	silence      = 3 * time.Second
	longestFault = 2 * silence
)

// step is a fault of a burst. Its seed chooses the target.
type step struct {
	kind          kind
	after, length time.Duration
	seed          uint64
}

// plan deals faults from a shuffled deck, so that even a short run has every kind.
type plan struct {
	random     *rand.Rand
	gentleOnly bool
	deck       []kind
}

func (p *plan) burst(most int) []step {
	steps := make([]step, min(most, 1+p.random.IntN(largestBurst)))
	var after time.Duration
	for i := range steps {
		steps[i] = step{p.deal(), after, p.upTo(longestFault), p.random.Uint64()}
		after += p.upTo(longestGap)
	}
	return steps
}

func (p *plan) upTo(most time.Duration) time.Duration {
	return time.Duration(1+p.random.Int64N(most.Milliseconds())) * time.Millisecond
}

func (p *plan) deal() kind {
	if len(p.deck) == 0 {
		for _, k := range kinds {
			for i := 0; i < k.weight && (k.gentle || !p.gentleOnly); i++ {
				p.deck = append(p.deck, k)
			}
		}
		p.random.Shuffle(len(p.deck), func(i, j int) { p.deck[i], p.deck[j] = p.deck[j], p.deck[i] })
	}
	k := p.deck[0]
	p.deck = p.deck[1:]
	return k
}
