package rewrite

import (
	"math/bits"
	"slices"
)

// flow is a function reduced to its locals and branches, to count the values that appear
// where paths meet: one for each local that was assigned on the way and is read later.
// Counting every local at every meeting would overstate a real frame many times.
type flow struct {
	events []event
	labels int
}

type event struct {
	kind  eventKind
	index uint32 // a local or a label
	from  int32  // see merge
}

type eventKind byte

const (
	flowGet eventKind = iota
	flowSet
	flowBranch // control may go to the label
	flowStop   // control does not go on to the next event
	flowLabel
	flowMerge // paths meet at the label
)

// maxLivenessPasses keeps the work linear. A pass carries liveness out of one more loop.
const maxLivenessPasses = 12

func (f *flow) note(kind eventKind, index uint32) {
	f.events = append(f.events, event{kind: kind, index: index})
}

func (f *flow) newLabel() uint32 {
	f.labels++
	return uint32(f.labels - 1)
}

// merge notes that paths meet at a label, having run any code since the event from.
func (f *flow) merge(label uint32, from int) {
	f.events = append(f.events, event{kind: flowMerge, index: label, from: int32(from)})
}

// mergedValues takes, by local, its number among the n that outlive a stretch, or -1.
func (f *flow) mergedValues(numbers []int, n int) (values int) {
	if n == 0 {
		return 0
	}
	words := (n + 63) / 64
	live, settled := f.liveAtLabels(numbers, words)
	lastSet := slices.Repeat([]int32{-1}, words*64)
	for at, e := range f.events {
		switch {
		case e.kind == flowSet && numbers[e.index] >= 0:
			lastSet[numbers[e.index]] = int32(at)
		case e.kind == flowMerge && !settled:
			values += n
		case e.kind == flowMerge:
			for i, word := range live[int(e.index)*words:][:words] {
				for ; word != 0; word &= word - 1 {
					if lastSet[i*64+bits.TrailingZeros64(word)] >= e.from {
						values++
					}
				}
			}
		}
	}
	return values
}

// liveAtLabels returns, for each label in turn, the set of locals that may be read later.
func (f *flow) liveAtLabels(numbers []int, words int) (live []uint64, settled bool) {
	live, now := make([]uint64, f.labels*words), make([]uint64, words)
	for pass := 0; pass < maxLivenessPasses && !settled; pass++ {
		settled = true
		clear(now)
		for _, e := range slices.Backward(f.events) {
			switch e.kind {
			case flowGet, flowSet:
				if n := numbers[e.index]; n >= 0 && e.kind == flowGet {
					now[n/64] |= 1 << (n % 64)
				} else if n >= 0 {
					now[n/64] &^= 1 << (n % 64)
				}
			case flowBranch:
				for i := range now {
					now[i] |= live[int(e.index)*words+i]
				}
			case flowStop:
				clear(now)
			case flowLabel:
				if at := live[int(e.index)*words:][:words]; !slices.Equal(at, now) {
					copy(at, now)
					settled = false
				}
			}
		}
	}
	return live, settled
}
