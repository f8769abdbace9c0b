package checkpoint

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"io/fs"
	"slices"
)

// Entry is a live one of a bolt's state.
type Entry struct {
	// Key is without the prefix that was asked for.
	Key, Value []byte
	Expires    int64
}

// ErrNoState is the error for a bolt that has never stored any.
var ErrNoState = errors.New("has no state")

// lookupTries is for segments that compaction deletes under a reader.
const lookupTries = 10

// Lookup returns the entries whose keys start with prefix, which starts with a key
// group, as of the last checkpoint. It stops once they pass limit bytes, and says so.
func Lookup(ctx context.Context, source Source, bolt string, prefix []byte, limit int) (entries []Entry, cut bool, err error) {
	for range lookupTries {
		if entries, err = lookup(ctx, source, bolt, prefix, limit); !errors.Is(err, fs.ErrNotExist) {
			break
		}
	}
	if errors.Is(err, errEnough) {
		return entries, true, nil
	}
	return entries, false, err
}

var errEnough = errors.New("enough entries")

func lookup(ctx context.Context, source Source, bolt string, prefix []byte, limit int) (entries []Entry, err error) {
	manifests, err := source.Manifests(ctx)
	if err != nil {
		return nil, err
	}
	group := int(binary.BigEndian.Uint16(prefix))
	pieces := locate(manifests, []Range{{bolt, group, group + 1}})
	if len(pieces) == 0 {
		return nil, ErrNoState
	}
	from := append(AppendPrefix(nil, bolt), prefix...)
	err = merge(ctx, source, pieces[0].in.Segments, span{from, after(from)}, onlyLive(func(key, stored []byte) error {
		if limit <= 0 {
			return errEnough
		}
		value, expires := ParseValue(stored)
		entries, limit = append(entries, Entry{bytes.Clone(key[len(from):]), bytes.Clone(value), expires}), limit-len(key)-len(value)
		return nil
	}))
	return entries, err
}

// after is the least key past all that start with prefix, which has a byte below 0xff.
func after(prefix []byte) []byte {
	end := len(prefix)
	for prefix[end-1] == 0xff {
		end--
	}
	return append(slices.Clone(prefix[:end-1]), prefix[end-1]+1)
}
