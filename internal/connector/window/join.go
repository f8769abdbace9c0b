package window

import (
	"slices"

	"github.com/shamal-stream/shamal/internal/tuple"
)

// join is the contents of a join's windows: every tuple of both sides.
type join struct {
	store    *store
	keepLeft bool
	// rightKey is the right side's grouping fields, whose values the left has too.
	rightKey []string

	side   int
	tuple  []byte
	fields []byte
	taken  map[string]bool
}

func (j *join) read(source int, t []byte) error {
	j.side, j.tuple = source, t
	return nil
}

func (j *join) add(p *pane) error {
	p.taken[j.side]++
	return j.store.keep(p, j.side, j.tuple)
}

// merge is never called, since a join has no sessions.
func (*join) merge(_, _ *pane) error { return errUnreadable }

// more moves progress to the next pair that no earlier firing had.
func (j *join) more(p *pane, f *firing) bool {
	at := &f.progress
	if f.taken[right] == p.sent[right] {
		at[left] = max(at[left], p.sent[left])
	}
	if at[left] < p.sent[left] {
		at[right] = max(at[right], p.sent[right])
	}
	return at[left] < f.taken[left] && (f.taken[right] > 0 || j.keepLeft)
}

func (j *join) next(dst []byte, p *pane, f *firing) ([]byte, error) {
	at, matched := &f.progress, f.taken[right] > 0
	clear(j.taken)
	j.fields, j.taken[startField], j.taken[endField] = appendBounds(j.fields[:0], p), true, true
	err := j.copyFields(p, left, at[left], "left_", nil)
	if err == nil && matched {
		err = j.copyFields(p, right, at[right], "right_", j.rightKey)
	}
	if at[right]++; at[right] >= f.taken[right] {
		*at = sides{at[left] + 1, 0}
	}
	return append(tuple.AppendMapHeader(dst, len(j.taken)), j.fields...), err
}

// copyFields gives a prefix to each name that the result has already.
func (j *join) copyFields(p *pane, side int, index int64, prefix string, except []string) error {
	t, err := j.store.kept(p, side, index)
	for rawName, value := range tuple.Fields(t) {
		name := string(rawName)
		if slices.Contains(except, name) {
			continue
		}
		for j.taken[name] {
			name = prefix + name
		}
		j.fields, j.taken[name] = append(tuple.AppendString(j.fields, name), value...), true
	}
	return err
}
