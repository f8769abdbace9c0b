package deadletter

import (
	"bufio"
	"bytes"
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"slices"
	"strings"
	"unicode"
)

const (
	defaultPageLetters = 100
	maxPageBytes       = 8 << 20
)

// ErrBadPage is wrapped by the error for an `after` that Page did not return.
var ErrBadPage = errors.New("not a page of dead letters")

var errPageFull = errors.New("the page is full")

// bookmark is the first letter of the next page.
type bookmark struct {
	File string
	place
	Mark []byte
}

// Page returns up to limit letters (100 if it is not positive) or about 8 MiB of
// them, file by file, oldest file first. It starts where the page that returned
// after ended; next is empty at the end. Removals between pages may make letters
// show twice, but hide none.
func (a *Archive) Page(ctx context.Context, f Filter, after string, limit int) (records []*Record, next string, err error) {
	start, err := parseBookmark(after)
	if err != nil {
		return nil, "", err
	}
	if limit <= 0 {
		limit = defaultPageLetters
	}
	s, size := a.search(f), 0
	err = s.from(ctx, start, func(name string, e *entry) error {
		if size += len(e.line); len(records) == limit || size > maxPageBytes && len(records) > 0 {
			first := markOf(e.line)
			text, err := json.Marshal(bookmark{name, e.place, first[:]})
			if err != nil {
				return err
			}
			next = base64.RawURLEncoding.EncodeToString(text)
			return errPageFull
		}
		records = append(records, e.Record)
		return nil
	})
	if err != nil && !errors.Is(err, errPageFull) {
		return nil, "", err
	}
	return records, next, s.damage()
}

func parseBookmark(after string) (bookmark, error) {
	var b bookmark
	if after == "" {
		return b, nil
	}
	text, err := base64.RawURLEncoding.DecodeString(after)
	if err != nil || json.Unmarshal(text, &b) != nil || b.Offset < 0 || b.Lines < 0 || len(b.Mark) != len(mark{}) ||
		!fs.ValidPath(b.File) || !strings.HasSuffix(b.File, extension) || strings.ContainsFunc(b.File, unicode.IsControl) {
		return b, fmt.Errorf("%w: give the value that the page before returned, or none to start again", ErrBadPage)
	}
	return b, nil
}

// from visits the matching letters from a bookmark on. A bookmark comes from
// outside, so only a file that the shelf itself lists is opened.
func (s *search) from(ctx context.Context, start bookmark, visit func(string, *entry) error) error {
	justBefore := start.File[:max(0, len(start.File)-1)]
	for name, err := range s.shelf.names(ctx, justBefore) {
		visitFile := func(e *entry) error { return visit(name, e) }
		if err == nil && name == start.File {
			err = s.resume(ctx, start, visitFile)
		} else if err == nil && name > start.File {
			err = s.file(ctx, name, visitFile)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// resume reads a file from the bookmark's letter, or from its top if that letter is gone.
func (s *search) resume(ctx context.Context, start bookmark, visit func(*entry) error) error {
	for _, at := range slices.Compact([]place{start.place, {}}) {
		if found, err := s.resumeAt(ctx, start, at, visit); found || err != nil {
			return err
		}
	}
	return s.file(ctx, start.File, visit)
}

// resumeAt looks for the bookmark's letter at one place or, given the top, in the whole file.
func (s *search) resumeAt(ctx context.Context, start bookmark, at place, visit func(*entry) error) (found bool, err error) {
	file, err := s.open(ctx, start.File)
	if file == nil {
		return true, err
	}
	defer file.Close()
	anywhere := at.Offset == 0
	if !anywhere && !seek(file, at.Offset) {
		return false, nil
	}
	reader := bufio.NewReader(file)
	for ctx.Err() == nil {
		// A failure to read is met again, and reported, when the file is read from its top.
		line, _ := reader.ReadBytes('\n')
		if markOf(line) == mark(start.Mark) {
			return true, s.read(ctx, start.File, io.MultiReader(bytes.NewReader(line), reader), at, visit)
		} else if !anywhere || !isWhole(line) {
			break
		}
		at = at.after(line)
	}
	return false, ctx.Err()
}

func seek(file io.Reader, offset int64) bool {
	seeker, ok := file.(io.Seeker)
	if !ok {
		return false
	}
	if size, err := seeker.Seek(0, io.SeekEnd); err != nil || offset >= size {
		return false
	}
	_, err := seeker.Seek(offset, io.SeekStart)
	return err == nil
}
