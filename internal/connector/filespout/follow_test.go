package filespout_test

import (
	"compress/gzip"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"pgregory.net/rapid"

	"github.com/shamal-stream/shamal/internal/component"
	"github.com/shamal-stream/shamal/internal/connector/connectortest"
	"github.com/shamal-stream/shamal/internal/grant"
	"github.com/shamal-stream/shamal/internal/tuple"
)

func must[T any](value T, err error) T {
	check(err)
	return value
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}

func equal[T any](t testing.TB, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got, cmpopts.EquateEmpty()); diff != "" {
		t.Errorf("-want +got:\n%.2000s", diff)
	}
}

func gzipped(text string) string {
	var packed strings.Builder
	w := gzip.NewWriter(&packed)
	must(w.Write([]byte(text)))
	check(w.Close())
	return packed.String()
}

// logs is a directory of real files and a spout that follows them, on a test's own clock.
type logs struct {
	t           *testing.T
	dir, config string
	grants      *grant.Grants
	task        component.Task
	definition  component.Definition
	spout       component.Spout
}

func follow(t *testing.T, config string, test func(l *logs)) {
	synctest.Test(t, func(t *testing.T) {
		l := &logs{t: t, dir: t.TempDir(), config: "{follow: true, " + config + "}", task: connectortest.Task()}
		defer l.stop()
		test(l)
	})
}

func (l *logs) path(name string) string { return filepath.Join(l.dir, name) }
func (l *logs) text(name string) string { return string(must(os.ReadFile(l.path(name)))) }
func (l *logs) rename(from, to string)  { check(os.Rename(l.path(from), l.path(to))) }

func (l *logs) append(name, text string) {
	file := must(os.OpenFile(l.path(name), os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600))
	must(file.WriteString(text))
	check(file.Close())
	time.Sleep(time.Millisecond)
	check(os.Chtimes(l.path(name), time.Now(), time.Now()))
}

func (l *logs) compress(name string) {
	l.append(name+".gz", gzipped(l.text(name)))
	modified := must(os.Stat(l.path(name))).ModTime()
	check(os.Chtimes(l.path(name+".gz"), modified, modified))
	check(os.Remove(l.path(name)))
}

func (l *logs) stop() {
	if l.spout != nil {
		check(l.spout.Close())
		l.spout = nil
	}
}

// next makes one call. It gives a line as itself, another tuple as JSON, and bad input as "origin: reason".
func (l *logs) next(room int) (records []string, _ component.Pause) {
	if l.spout == nil {
		l.definition = must(connectortest.Define(l.dir, l.grants, connectortest.SpoutFile("file", l.config)))
		l.spout = must(l.definition.OpenSpout(l.t.Context(), l.task))
	}
	out := new(connectortest.SpoutOutput)
	pause := must(l.spout.Next(room, out))
	for _, m := range out.Messages {
		record := connectortest.JSON(m.Tuple)
		if value, ok := tuple.Field(m.Tuple, "line"); ok {
			line, _ := tuple.String(value)
			record = string(line)
		}
		if records = append(records, record); len(m.Cursor) > 0 {
			l.task.Cursor = m.Cursor
		}
	}
	for _, bad := range out.Bad {
		records = append(records, bad.Origin+": "+bad.Reason)
	}
	return records, pause
}

func (l *logs) readFor(span time.Duration) (all []string) {
	for end := time.Now().Add(span); time.Now().Before(end); {
		records, pause := l.next(3)
		if all = append(all, records...); pause.Exhausted {
			break
		}
		time.Sleep(pause.Wait)
	}
	return all
}

func (l *logs) expect(want ...string) {
	l.t.Helper()
	equal(l.t, l.readFor(time.Second), want)
}

func TestFollowWaitsForAFileAndForTheEndOfALine(t *testing.T) {
	follow(t, "path: app.log", func(l *logs) {
		l.expect()
		l.append("app.log", "a\nb")
		equal(t, l.readFor(time.Minute), []string{"a"})
		l.stop()
		l.expect()
		l.append("app.log", "\xc3")
		l.expect()
		l.append("app.log", "\xa9\r\nlast")
		l.expect("bé")
		equal(t, l.definition.Origin(l.task.Cursor), "app.log:2")

		l.rename("app.log", "app.log.1")
		l.append("app.log", "new\n")
		l.expect("new")
		equal(t, l.readFor(time.Minute), []string{"last"})
		l.append("app.log.1", "late\n")
		l.expect("late")
	})
}

func TestFollowHoldsBackHalfARowAndResumesUnderItsHeader(t *testing.T) {
	follow(t, "path: '*.csv', format: csv", func(l *logs) {
		l.append("a.csv", "\uFEFFk;v\n1;\"x\n")
		l.expect()
		l.append("a.csv", "y\"\n")
		l.expect(`{"k":"1","v":"x\ny"}`)
		l.stop()
		l.append("a.csv", "2;z\n")
		l.append("b.csv", "k,v\n3,w\n")
		l.expect(`{"k":"2","v":"z"}`, `{"k":"3","v":"w"}`)
	})
}

func TestFollowNoticesATruncationThatHasGrownBack(t *testing.T) {
	for _, running := range []bool{true, false} {
		follow(t, "path: app.log", func(l *logs) {
			l.append("app.log", "one\n")
			if l.expect("one"); !running {
				l.stop()
			}
			check(os.Truncate(l.path("app.log"), 0))
			l.append("app.log", "two\nthree\n")
			l.expect("two", "three")
		})
	}
}

func TestFollowReadsGzipAsItIsWritten(t *testing.T) {
	follow(t, "path: '*.gz'", func(l *logs) {
		l.append("a.gz", gzipped("a\n"))
		l.expect("a")
		member := gzipped("b\nc")
		l.append("a.gz", member[:11])
		equal(t, l.readFor(time.Minute), nil)
		l.append("a.gz", member[11:])
		equal(t, l.readFor(time.Minute), []string{"b", "c"})
		l.append("b.gz", member[:2]+"not what gzip writes")
		equal(t, l.readFor(time.Minute), []string{"b.gz:1: the gzip data is corrupt, and lines before this may be wrong too; restore the file"})
	})
}

// rotate does what logrotate does, with its options copytruncate, and compress with delaycompress.
func (l *logs) rotate(copies, compresses bool, between func()) {
	for n := 30; n > 0; n-- {
		for _, ext := range []string{"", ".gz"} {
			if from := fmt.Sprint("app.log.", n, ext); must(filepath.Glob(l.path(from))) != nil {
				l.rename(from, fmt.Sprint("app.log.", n+1, ext))
			}
		}
	}
	if compresses && must(filepath.Glob(l.path("app.log.2"))) != nil {
		l.compress("app.log.2")
	}
	if copies {
		l.append("app.log.1", l.text("app.log"))
		between()
		check(os.Truncate(l.path("app.log"), 0))
	} else {
		l.rename("app.log", "app.log.1")
		between()
		l.append("app.log", "")
	}
}

func TestFollowReadsEachLineOnceThroughRotationsAndRestarts(t *testing.T) {
	actions := rapid.SliceOfN(rapid.SampledFrom(strings.Fields("write write write read read wait rotate rotate stop")), 10, 30)
	for seed := range 256 {
		path, copies, compresses := []string{"app.log", "app.log*"}[seed%2], seed&2 != 0, seed&4 != 0
		follow(t, "path: '"+path+"'", func(l *logs) {
			l.append("app.log", "first\n")
			l.expect("first")
			var got, want []string
			read := func() {
				time.Sleep(300 * time.Millisecond)
				records, _ := l.next(2)
				got = append(got, records...)
			}
			steps := actions.Example(seed)
			for _, action := range steps {
				switch action {
				case "write":
					for range 3 {
						want = append(want, fmt.Sprint("line ", len(want)))
						l.append("app.log", want[len(want)-1]+"\n")
					}
				case "read":
					read()
				case "wait":
					got = append(got, l.readFor(6*time.Second)...)
				case "rotate":
					l.rotate(copies, compresses, func() {
						if seed&8 != 0 && l.spout != nil {
							read()
						}
					})
				case "stop":
					l.stop()
				}
			}
			got = append(got, l.readFor(2*time.Second)...)
			slices.Sort(got)
			if slices.Sort(want); !slices.Equal(got, want) {
				t.Errorf("seed %d, %s, copies %v, compresses %v, %v:\n%s", seed, path, copies, compresses, steps, cmp.Diff(want, got))
			}
		})
	}
}

func TestFollowKeepsTheOrderOfRotationsThatItMissed(t *testing.T) {
	follow(t, "path: app.log", func(l *logs) {
		l.append("app.log.1", "before the start\n")
		l.append("app.log", "a\n")
		l.expect("a")
		l.stop()
		for _, line := range []string{"b\n", "c\n", "d\n"} {
			l.append("app.log", line)
			l.rotate(false, true, func() {})
		}
		l.append("app.log", "e\n")
		l.append("app.errors.1", "another log\n")
		l.expect("b", "c", "d", "e")
	})
}

func TestFollowTellsTwinsFromCopies(t *testing.T) {
	follow(t, "path: 'part*'", func(l *logs) {
		l.append("part1", "same\n")
		l.append("part10", "same\n")
		l.expect("same", "same")

		l.append("part2", strings.Repeat("long\n", 4000))
		equal(t, len(l.readFor(time.Second)), 4000)
		l.append("part2.1", l.text("part2"))
		l.append("part2", "after the copy\n")
		l.expect("after the copy")
		check(os.Truncate(l.path("part2"), 0))
		l.append("part2", "new\n")
		l.expect("new")
	})
}

func TestManyFilesAreFollowedByOneTaskWithFewLargeCursors(t *testing.T) {
	follow(t, "path: '*.log'", func(l *logs) {
		var want []string
		for i := range 200 {
			want = append(want, fmt.Sprint(i))
			l.append(fmt.Sprint(i, ".log"), fmt.Sprint(i, "\n"))
		}
		l.task.Count, l.task.Index = 2, 1
		l.expect()
		l.stop()
		l.task.Index = 0
		l.expect(want...)
		l.append("150.log", "more\n")
		l.expect("more")
		l.stop()
		l.append("7.log", "after\n")
		l.expect("after")

		for i := range 801 {
			l.append(fmt.Sprint("extra", i, ".log"), "")
		}
		l.append("7.log", "still\n")
		l.expect("still")
		down, _ := l.task.Metrics.(*connectortest.Metrics).Get("unavailable")
		_, err := connectortest.Define(l.dir, nil, connectortest.SpoutFile("file", l.config))
		equal(t, []any{down, strings.Contains(fmt.Sprint(err), "matches 1001 files, and the limit is 1000")}, []any{1.0, true})
	})
}

func TestFollowDoesNotLeaveItsGrantByALink(t *testing.T) {
	follow(t, "path: 'in/*'", func(l *logs) {
		check(os.Mkdir(l.path("in"), 0o700))
		l.grants = &grant.Grants{Paths: []string{l.path("in")}}
		l.expect()
		l.append("secret", "hush\n")
		check(os.Symlink("../secret", l.path("in/link")))
		l.append("in/own", "mine\n")
		l.expect("mine")
	})
}

func TestCursorOfTheFirstVersionResumesWithAndWithoutFollow(t *testing.T) {
	// Version 1, the CRC-32 of "in\x00", source 0, line 1, no further lines, offset 4.
	const stored = "\x01\x94\x6f\x39\x43\x00\x01\x00\x04"
	for _, config := range []string{"{path: in}", "{path: in, follow: true}"} {
		follow(t, "", func(l *logs) {
			l.config, l.task.Cursor = config, []byte(stored)
			l.append("in", "one\ntwo\n")
			l.expect("two")
		})
	}
}
