// Package cells reads one key of a module's state from its checkpoints, for people.
// It needs no worker, and knows nothing of where the checkpoints are.
package cells

import (
	"bytes"
	"context"
	"errors"
	"strconv"
	"time"

	"github.com/shamal-stream/shamal/internal/api"
	"github.com/shamal-stream/shamal/internal/checkpoint"
	"github.com/shamal-stream/shamal/internal/component"
	"github.com/shamal-stream/shamal/internal/tuple"
)

// Read takes a value for each grouping field, as a person types it: as JSON where
// it is that, and if no such key has state, as text. Its own errors are *api.Error.
func Read(ctx context.Context, source checkpoint.Source, bolt string, key []string) (api.KeyState, error) {
	state := api.KeyState{Cells: []api.Cell{}}
	asJSON, asText := cellKey(key, true), cellKey(key, false)
	entries, cut, err := checkpoint.Lookup(ctx, source, bolt, asJSON, component.MaxStateValueSize)
	if err == nil && len(entries) == 0 && !bytes.Equal(asJSON, asText) {
		entries, cut, err = checkpoint.Lookup(ctx, source, bolt, asText, component.MaxStateValueSize)
	}
	if errors.Is(err, checkpoint.ErrNoState) {
		return state, api.Errorf(api.NotFound, "no bolt named %.80q has kept state; name one that is stateful and has run", bolt)
	}
	for i := 0; err == nil && i < len(entries); i++ {
		cell := api.Cell{Name: string(entries[i].Key)}
		if expires := entries[i].Expires; expires != 0 {
			cell.Expires = time.UnixMilli(min(expires, lastMoment)).UTC()
		}
		cell.Value, err = tuple.AppendJSON(nil, entries[i].Value)
		state.Cells, state.Cut = append(state.Cells, cell), cut
	}
	return state, err
}

// lastMoment is the end of the year 9999, past which JSON has no times.
const lastMoment = 253402300799999

func cellKey(values []string, readJSON bool) []byte {
	t, fields := tuple.AppendMapHeader(nil, len(values)), make([]string, len(values))
	for i, text := range values {
		fields[i] = strconv.Itoa(i)
		t = tuple.AppendString(t, fields[i])
		if typed, err := tuple.FromJSON(nil, []byte(text)); err == nil && readJSON && tuple.CheckValue(typed) == nil {
			t = append(t, typed...)
		} else {
			t = tuple.AppendString(t, text)
		}
	}
	key, _ := component.AppendCellKey(nil, t, fields)
	return key
}
