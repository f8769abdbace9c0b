// Lines is a spout that emits every line of the files that its config's path
// matches in the directory mounted at /input.
package main

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"strconv"
	"unicode/utf8"

	shamal "github.com/shamal-stream/shamal/guest-sdk/go"
)

const mount = "/input"

type spout struct {
	dir fs.FS
	// files has what is left to read. The first is being read if reader is set.
	files  []file
	reader *lineReader
	cursor []byte
	// finished is the size of the files that are done, and total that of all.
	finished, total int64
}

func newLines(dir fs.FS) shamal.Spout {
	s := &spout{dir: dir}
	return shamal.Spout{Fields: []string{"line"}, Open: s.open, Next: s.next}
}

func (s *spout) open(task *shamal.Task) error {
	files, err := match(s.dir, task.Config().String("path"))
	if err != nil {
		return err
	}
	resume, err := parseCursor(task.ResumeCursor())
	if err != nil {
		return err
	}
	for i := task.Index(); i < len(files); i += task.Tasks() {
		s.total += files[i].size
		if files[i].name < resume.name {
			s.finished += files[i].size
		} else {
			s.files = append(s.files, files[i])
		}
	}
	if len(s.files) > 0 && s.files[0].name == resume.name {
		s.reader, err = openLines(s.dir, resume)
	}
	return err
}

func (s *spout) next(out *shamal.Source) (err error) {
	for len(s.files) > 0 {
		if s.reader == nil {
			if s.reader, err = openLines(s.dir, position{name: s.files[0].name}); err != nil {
				return err
			}
		}
		if err = s.emitLines(out); !errors.Is(err, io.EOF) {
			out.Progress(s.finished+s.reader.offset, s.total)
			return err
		}
		s.reader.file.Close()
		s.finished += s.files[0].size
		s.files, s.reader = s.files[1:], nil
	}
	out.Progress(s.total, s.total)
	return io.EOF
}

// emitLines fills the room from the open file, and returns io.EOF at its end.
func (s *spout) emitLines(out *shamal.Source) error {
	for out.Room() > 0 {
		line, size, err := s.reader.next()
		if err != nil {
			return err
		}
		s.cursor = s.reader.appendCursor(s.cursor[:0])
		switch {
		case size > maxLine:
			s.badLine(out, line[:1024], "the line has "+strconv.Itoa(size)+" bytes, and the limit is "+strconv.Itoa(maxLine))
		case !utf8.Valid(line):
			s.badLine(out, line, "the line is not UTF-8: save the file as UTF-8")
		default:
			out.Cursor(s.cursor).Emit(shamal.Text("line", line))
		}
	}
	return nil
}

func (s *spout) badLine(out *shamal.Source, raw []byte, reason string) {
	origin := s.reader.name + ":" + strconv.FormatInt(s.reader.line, 10)
	out.BadInput(shamal.BadInput{Origin: origin, Err: errors.New(reason), Raw: raw, Cursor: s.cursor})
}

func init() { shamal.Register(newLines(os.DirFS(mount))) }

func main() {}
