package deadletter

import (
	"bufio"
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"iter"
)

// shownFaults bounds how many damaged files an error names.
const shownFaults = 10

// ErrDamaged is wrapped by the error for lines that are damaged, or of a newer
// format. They are left as they are, and the results that come with it are good.
var ErrDamaged = errors.New("some dead letters cannot be read")

// entry is a letter and its place in a file.
type entry struct {
	*Record
	line []byte
	place
}

// place is where a line starts. The zero value is the top of a file.
type place struct {
	Offset int64
	// Lines counts those before it.
	Lines int
}

// mark knows a line wherever it has moved to, even if a hand has repeated its id.
type mark [16]byte

func markOf(line []byte) mark {
	sum := sha256.Sum256(line)
	return mark(sum[:])
}

// search reads files for the letters that match, and notes the damage that it meets.
type search struct {
	shelf   shelf
	matches func(*Record) bool
	// slow says that visits take long enough for a server to drop an open blob.
	slow    bool
	faults  []error
	damaged int
}

func (a *Archive) search(f Filter) *search { return &search{shelf: a.shelf, matches: f.matcher()} }

// file visits a file's matching letters. One that has been removed has none.
func (s *search) file(ctx context.Context, name string, visit func(*entry) error) error {
	file, err := s.open(ctx, name)
	if file == nil {
		return err
	}
	defer file.Close()
	if !s.slow || s.shelf.appended() {
		return s.read(ctx, name, file, place{}, visit)
	}
	whole, err := io.ReadAll(file)
	if err != nil {
		return fmt.Errorf("reading %s: %w", s.shelf.label(name), err)
	}
	return s.read(ctx, name, bytes.NewReader(whole), place{}, visit)
}

// open returns no file and no error for one that is to be passed over.
func (s *search) open(ctx context.Context, name string) (io.ReadCloser, error) {
	file, err := s.shelf.open(ctx, name)
	switch {
	case err == nil:
		return file, nil
	case errors.Is(err, fs.ErrPermission):
		s.note(err)
	case !errors.Is(err, fs.ErrNotExist):
		return nil, err
	}
	return nil, ctx.Err()
}

func (s *search) read(ctx context.Context, name string, from io.Reader, at place, visit func(*entry) error) error {
	noted := false
	for line, err := range lines(from) {
		if ctx.Err() != nil {
			return ctx.Err()
		} else if err != nil {
			return fmt.Errorf("reading %s: %w", s.shelf.label(name), err)
		}
		var record *Record
		if isWhole(line) {
			record, err = parse(line)
		} else if !s.shelf.appended() {
			err = errors.New("it is cut short")
		}
		if err != nil && !noted {
			noted = true
			s.note(fmt.Errorf("%s:%d: %w", s.shelf.label(name), at.Lines+1, err))
		}
		if record != nil && s.matches(record) {
			if err := visit(&entry{Record: record, line: line, place: at}); err != nil {
				return err
			}
		}
		at = at.after(line)
	}
	return nil
}

func (p place) after(line []byte) place { return place{p.Offset + int64(len(line)), p.Lines + 1} }

func (s *search) note(fault error) {
	if s.damaged++; s.damaged <= shownFaults {
		s.faults = append(s.faults, fault)
	}
}

func (s *search) damage() error {
	if s.damaged == 0 {
		return nil
	}
	faults := errors.Join(s.faults...)
	if s.damaged > shownFaults {
		faults = fmt.Errorf("%w\nand %d more files", faults, s.damaged-shownFaults)
	}
	return fmt.Errorf("%w: %w", ErrDamaged, faults)
}

// lines yields each line with its end. The last may have none.
func lines(from io.Reader) iter.Seq2[[]byte, error] {
	return func(yield func([]byte, error) bool) {
		reader := bufio.NewReader(from)
		for {
			line, err := reader.ReadBytes('\n')
			// Only a bare EOF is the end: a connection that was cut can give a wrapped one.
			if err != nil && err != io.EOF {
				yield(nil, err)
				return
			}
			if len(line) == 0 || !yield(line, nil) || err != nil {
				return
			}
		}
	}
}

func isWhole(line []byte) bool { return bytes.HasSuffix(line, []byte{'\n'}) }
