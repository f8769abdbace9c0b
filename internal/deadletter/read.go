package deadletter

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

const (
	// countedReasons bounds a summary's memory, and shownReasons its length.
	countedReasons = 1000
	shownReasons   = 5
	maxErrorSize   = 300
	// clockSlack allows for file times that are coarser than the clock.
	clockSlack = 5 * time.Second
)

// Summary says how many letters there are, and the most frequent reasons.
type Summary struct {
	Count   int
	Reasons []Reason
}

// Reason counts the letters that failed in one way. Error is the first line of
// theirs, and Origin is that of one of them.
type Reason struct {
	Component, Cause, Error, Origin string
	Count                           int
}

// Summarize counts the letters stored in dir at or after since.
func Summarize(dir string, since time.Time) (Summary, error) {
	var summary Summary
	index := map[Reason]int{}
	err := Read(dir, since, func(r *Record) {
		summary.Count++
		key := Reason{Component: r.Component, Cause: r.Cause, Error: headline(r.Error)}
		i, known := index[key]
		if !known {
			if i = len(index); i == countedReasons {
				return
			}
			index[key] = i
			key.Origin = r.Origin
			summary.Reasons = append(summary.Reasons, key)
		}
		summary.Reasons[i].Count++
	})
	slices.SortStableFunc(summary.Reasons, func(a, b Reason) int { return cmp.Compare(b.Count, a.Count) })
	summary.Reasons = summary.Reasons[:min(len(summary.Reasons), shownReasons)]
	return summary, err
}

func headline(text string) string {
	line, _, _ := strings.Cut(text, "\n")
	if len(line) > maxErrorSize {
		return strings.ToValidUTF8(line[:maxErrorSize], "") + "..."
	}
	return strings.Clone(line)
}

// Read visits the letters stored in dir at or after since, file by file. A
// damaged file is reported, and does not hide the others.
func Read(dir string, since time.Time, visit func(*Record)) error {
	entries, err := os.ReadDir(dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	for _, entry := range entries {
		if filepath.Ext(entry.Name()) != extension {
			continue
		}
		if info, err := entry.Info(); err == nil && info.ModTime().Add(clockSlack).Before(since) {
			continue
		}
		err = errors.Join(err, readFile(filepath.Join(dir, entry.Name()), since, visit))
	}
	return err
}

func readFile(path string, since time.Time, visit func(*Record)) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	lines := bufio.NewReader(file)
	for number := 1; ; number++ {
		line, err := lines.ReadBytes('\n')
		if errors.Is(err, io.EOF) {
			// A line with no end was cut short by a crash, before its message was let go.
			return nil
		} else if err != nil {
			return err
		}
		record, err := parse(line)
		if err != nil {
			return fmt.Errorf("%s:%d: %w", path, number, err)
		} else if !record.Time.Before(since) {
			visit(record)
		}
	}
}
