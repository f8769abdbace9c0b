package check

import (
	"maps"
	"slices"
	"time"
)

// Fault is one that was injected and lifted.
type Fault struct {
	Kind   string
	Lifted time.Time
	// Fed is how many messages the input had by then.
	Fed int
}

// Progress says that, at a time, the sink had every healthy message below a number.
type Progress struct {
	At    time.Time
	Below int
}

// Recovery sums up one kind of fault.
type Recovery struct {
	Kind string
	// Unrecovered is how many of the Faults the flow never came back from. The times leave them out.
	Faults, Unrecovered int
	Median, Longest     time.Duration
}

// Recoveries times each fault from when it was lifted until the sink had all
// that was fed by then, and something newer. So faults that overlap share their
// times. progress is in order.
func Recoveries(faults []Fault, progress []Progress) (all []Recovery) {
	byKind := map[string][]Fault{}
	for _, f := range faults {
		byKind[f.Kind] = append(byKind[f.Kind], f)
	}
	for _, kind := range slices.Sorted(maps.Keys(byKind)) {
		r := Recovery{Kind: kind, Faults: len(byKind[kind])}
		var times []time.Duration
		for _, f := range byKind[kind] {
			if at := slices.IndexFunc(progress, func(p Progress) bool { return p.Below > f.Fed }); at >= 0 {
				times = append(times, max(0, progress[at].At.Sub(f.Lifted)))
			} else {
				r.Unrecovered++
			}
		}
		if len(times) > 0 {
			r.Median, r.Longest = median(times), slices.Max(times)
		}
		all = append(all, r)
	}
	return all
}

func median[T ~int64](values []T) T { return slices.Sorted(slices.Values(values))[len(values)/2] }
