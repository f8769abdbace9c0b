package filespout

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"syscall"
	"time"
)

// maxRotated is how many files that path no longer matches are still watched for late writes.
const maxRotated = 16

// followed is one file, under whatever name it has now.
type followed struct {
	bookmark
	name string
	// file is nil until a bookmark's file has been found.
	file *os.File
	id   identity
	tail *tail
	// seen is how it stood at its last turn, and grew is when that changed.
	seen    fs.FileInfo
	grew    time.Time
	turnEnd int64
	// rotated says that path no longer matches it, and cut that it no longer holds what was read.
	rotated, cut bool
	// copied says that it is the copy of the file that was being read.
	copied bool
	// settling says that its end is to be taken as final, and settled that it has been.
	settling, settled bool
}

type identity struct{ device, inode uint64 }

func identify(info fs.FileInfo) identity {
	stat := info.Sys().(*syscall.Stat_t)
	return identity{uint64(stat.Dev), stat.Ino} //nolint:unconvert // its type differs by platform
}

// candidate is a regular file that a scan came across. file is set once it is open.
type candidate struct {
	path string
	info fs.FileInfo
	file *os.File
}

func byAge(a, b candidate) int {
	return cmp.Or(a.info.ModTime().Compare(b.info.ModTime()), cmp.Compare(a.path, b.path))
}

// scan is one look at the files.
type scan struct {
	*follower
	matches map[identity]candidate
	// claimed are the files that are being read, and neighbours the directories that have been listed.
	claimed    map[identity]bool
	neighbours map[string][]candidate
	err        error
	// unsure says that a file or directory could not be looked at, so a file that was not found may be there.
	unsure bool
}

func (f *follower) open(path string) (candidate, error) {
	file, err := f.plan.gate.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return candidate{}, err
	}
	info, err := file.Stat()
	if err != nil {
		return candidate{}, errors.Join(err, file.Close())
	}
	return candidate{path: path, info: info, file: file}, nil
}

// scan brings the list of files up to date. What it cannot do now, it leaves for the next time.
func (f *follower) scan() error {
	s := &scan{follower: f, matches: map[identity]candidate{}, claimed: map[identity]bool{}, neighbours: map[string][]candidate{}}
	paths, err := match(f.plan.gate, f.plan.topology, f.plan.path, maxFollowed)
	if _, none := errors.AsType[noMatch](err); err != nil && !none {
		return err
	}
	for _, path := range paths {
		if info, err := f.plan.gate.Stat(path); s.ok(err) && info.Mode().IsRegular() {
			s.matches[identify(info)] = candidate{path: path, info: info}
		}
	}
	for _, file := range f.files {
		if file.file != nil && !file.cut {
			s.claimed[file.id] = true
		}
	}
	// Files that are known by their text go first, so that a weaker claim cannot take one.
	for _, known := range []bool{true, false} {
		files := slices.DeleteFunc(slices.Clone(f.files), func(file *followed) bool { return (file.end > 0) != known })
		for _, file := range files {
			if file.file == nil {
				s.findByInode(file)
			}
		}
		for _, file := range files {
			s.trace(file)
		}
	}
	for _, file := range slices.Clone(f.files) {
		s.review(file)
	}
	if !s.undecided() {
		s.addNew()
	}
	s.forgetOld()
	return s.err
}

// undecided reports whether a file that looks new may yet turn out to be a bookmark's.
func (s *scan) undecided() bool {
	return slices.ContainsFunc(s.files, func(file *followed) bool { return file.file == nil || file.cut })
}

// ok notes an error, unless it is that of a file which has just gone.
func (s *scan) ok(err error) bool {
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		s.err = cmp.Or(s.err, err)
	}
	return err == nil
}

// reopen fails if the name has passed to another file since it was listed.
func (s *scan) reopen(c candidate) (*os.File, bool) {
	opened, err := s.open(c.path)
	if s.ok(err) && identify(opened.info) == identify(c.info) {
		return opened.file, true
	}
	if err == nil {
		s.ok(opened.file.Close())
	}
	s.unsure = true
	return nil, false
}

// reopenUnlessCopying leaves alone a copy that a rotation is still writing.
func (s *scan) reopenUnlessCopying(c candidate) (*os.File, bool) {
	opened, ok := s.reopen(c)
	if ok && s.isCopyInTheMaking(c, opened) {
		s.ok(opened.Close())
		return nil, false
	}
	return opened, ok
}

func (s *scan) attach(file *followed, c candidate, opened *os.File) {
	s.detach(file)
	file.file, file.id, file.seen, file.cut = opened, identify(c.info), nil, false
	file.inode, file.name = file.id.inode, s.plan.nameOf(c.path)
	s.claimed[file.id], s.turn = true, 0
	if file.end == 0 && file.since == 0 {
		file.since = c.info.ModTime().UnixNano()
	}
}

func (f *follower) detach(file *followed) {
	if f.dropTail(file); file.file != nil {
		_ = file.file.Close() // it was only read
		file.file = nil
	}
}

func (s *scan) remove(file *followed) {
	s.detach(file)
	s.files = slices.DeleteFunc(s.files, func(other *followed) bool { return other == file })
}

func (s *scan) addNew() {
	var fresh []candidate
	for id, c := range s.matches {
		if !s.claimed[id] {
			fresh = append(fresh, c)
		}
	}
	slices.SortFunc(fresh, byAge)
	for _, c := range fresh {
		opened, ok := s.reopenUnlessCopying(c)
		if !ok {
			continue
		}
		file := &followed{bookmark: bookmark{home: s.plan.nameOf(c.path)}}
		s.attach(file, c, opened)
		s.files = append(s.files, file)
	}
}

func (s *scan) forgetOld() {
	kept := 0
	for _, file := range slices.Backward(slices.Clone(s.files)) {
		if file.rotated && file.settled {
			if kept++; kept > maxRotated || isDeleted(file.file) {
				s.remove(file)
			}
		}
	}
}

func isDeleted(file *os.File) bool {
	info, err := file.Stat()
	return err == nil && info.Sys().(*syscall.Stat_t).Nlink == 0
}

func (s *scan) giveUp(file *followed) {
	what := "is gone, or was replaced"
	if file.end == 0 && s.addUnread(file) {
		s.remove(file)
		return
	} else if file.cut {
		what = "was truncated"
	}
	s.task.Log.Warn(fmt.Sprintf("%s %s, and no copy of it is beside it; if it had lines after line %d, they cannot be read", file.name, what, file.lastLine))
	s.remove(file)
}
