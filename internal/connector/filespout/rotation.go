package filespout

import (
	"bytes"
	"errors"
	"hash/crc32"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"unicode"
)

// headSize is how much of its text a file is known by.
const headSize = 16 << 10

// headOf gives less than size if the text is shorter, or cannot be read.
func (f *follower) headOf(file *os.File, size int64) []byte {
	head := make([]byte, min(size, headSize))
	n, _ := io.ReadFull(f.plan.text(&fileReader{ctx: f.ctx, file: file}, 4<<10), head)
	return head[:n]
}

func (f *follower) headSum(file *os.File, end int64) (sum uint32, whole bool) {
	head := f.headOf(file, end)
	return crc32.ChecksumIEEE(head), int64(len(head)) == min(end, headSize)
}

// continues reports whether a file starts with what a bookmark has read.
func (f *follower) continues(file *os.File, mark *bookmark) bool {
	sum, whole := f.headSum(file, mark.end)
	return whole && sum == mark.head
}

// suffixAfter gives what a rotation added to the stem of home: ".log.1" for app.log.1, and "-0301.log" for app-0301.log.
func suffixAfter(home, path string) (suffix string, related bool) {
	stem := strings.TrimSuffix(filepath.Base(home), filepath.Ext(home))
	suffix, related = strings.CutPrefix(filepath.Base(path), stem)
	return suffix, related && (suffix == "" || !unicode.IsLetter(rune(suffix[0])) && !unicode.IsDigit(rune(suffix[0])))
}

var digits = regexp.MustCompile(`\d+`)

// series is the same for the names that successive rotations of home give, and is "" for an unrelated name.
func series(home, path string) string {
	suffix, related := suffixAfter(home, path)
	if !related {
		return ""
	}
	return "*" + digits.ReplaceAllString(strings.TrimSuffix(suffix, ".gz"), "0")
}

// beside lists, oldest first, the regular files in the directory of a file's home.
func (s *scan) beside(file *followed) []candidate {
	dir := filepath.Dir(s.plan.topology.Abs(file.home))
	found, listed := s.neighbours[dir]
	if listed {
		return found
	}
	names, err := s.plan.gate.Names(dir)
	if !s.ok(err) && !errors.Is(err, fs.ErrNotExist) {
		s.unsure = true
	}
	for _, name := range names {
		path := filepath.Join(dir, name)
		if info, err := s.plan.gate.Stat(path); err == nil && info.Mode().IsRegular() {
			found = append(found, candidate{path: path, info: info})
		}
	}
	slices.SortFunc(found, byAge)
	s.neighbours[dir] = found
	return found
}

// takeOver moves a file's reading to the first candidate that fits and continues it.
func (s *scan) takeOver(file *followed, candidates []candidate, fits func(candidate) bool) bool {
	for _, c := range candidates {
		if !fits(c) || s.claimed[identify(c.info)] {
			continue
		}
		if opened, ok := s.reopen(c); ok && s.continues(opened, &file.bookmark) {
			s.attach(file, c, opened)
			file.rotated = false // so that trace looks for later rotations
			return true
		} else if ok {
			s.ok(opened.Close())
		}
	}
	return false
}

// findByInode finds a bookmark's file under any name. An inode may have been used again, so the
// text must agree, or the name if none has been read.
func (s *scan) findByInode(file *followed) {
	fits := func(c candidate) bool {
		return identify(c.info).inode == file.inode && (file.end > 0 || series(file.home, c.path) != "")
	}
	if !s.takeOver(file, s.beside(file), fits) {
		s.takeOver(file, slices.Collect(maps.Values(s.matches)), fits)
	}
}

// trace finds out what has become of a file.
func (s *scan) trace(file *followed) {
	_, matched := s.matches[file.id]
	if file.file == nil || file.cut || !matched && isDeleted(file.file) {
		was := file.id
		isCopy := func(c candidate) bool {
			return file.end > 0 && identify(c.info) != was && series(file.home, c.path) != "" && !s.isOtherLog(file, c)
		}
		if !s.takeOver(file, s.beside(file), isCopy) && (file.file == nil || file.cut) {
			if !s.unsure {
				s.giveUp(file)
			}
			return
		}
	}
	if c, matched := s.matches[file.id]; matched {
		file.name, file.rotated = s.plan.nameOf(c.path), false
		file.home = file.name
	} else if !file.rotated {
		s.addLaterRotations(file)
	}
}

// isOtherLog reports whether a candidate is where another bookmark expects its own file.
func (s *scan) isOtherLog(file *followed, c candidate) bool {
	name := s.plan.nameOf(c.path)
	return name != file.home && slices.ContainsFunc(s.files, func(other *followed) bool { return other.file == nil && other.home == name })
}

// addLaterRotations is for a file that has been rotated out of what path matches. Those of its
// series that are no older came and went under its name while nothing was looking.
func (s *scan) addLaterRotations(file *followed) {
	neighbours := s.beside(file)
	at := slices.IndexFunc(neighbours, func(c candidate) bool { return identify(c.info) == file.id })
	if at >= 0 && s.plan.nameOf(neighbours[at].path) == file.home {
		return // it came after the matches were listed
	}
	if file.rotated, s.turn = true, 0; at < 0 {
		return
	}
	self := neighbours[at]
	file.name = s.plan.nameOf(self.path)
	own, place := series(file.home, self.path), slices.Index(s.files, file)
	for _, c := range neighbours {
		id := identify(c.info)
		if _, matched := s.matches[id]; matched || s.claimed[id] || own == "" || series(file.home, c.path) != own || c.info.ModTime().Before(self.info.ModTime()) {
			continue
		}
		opened, ok := s.reopen(c)
		if !ok {
			continue
		}
		if s.isCopyInTheMaking(c, opened) || s.isBookmarked(opened) {
			s.ok(opened.Close())
			continue
		}
		later := &followed{bookmark: bookmark{home: file.home}, rotated: true}
		s.attach(later, c, opened)
		place++
		s.files = slices.Insert(s.files, place, later)
	}
}

// isBookmarked reports whether a file is the copy of one that this scan has still to trace.
func (s *scan) isBookmarked(opened *os.File) bool {
	return slices.ContainsFunc(s.files, func(other *followed) bool {
		return other.end > 0 && (other.file == nil || other.cut || isDeleted(other.file)) && s.continues(opened, &other.bookmark)
	})
}

// isCopyInTheMaking recognises app.log.1 before app.log is truncated, and app.log.1.gz before
// app.log.1 is deleted. It also holds back the copy of a file whose truncation is not yet known.
func (s *scan) isCopyInTheMaking(c candidate, opened *os.File) bool {
	name := s.plan.nameOf(c.path)
	return slices.ContainsFunc(s.files, func(original *followed) bool {
		if original.file == nil || len(name) <= len(original.name) || !strings.HasPrefix(name, original.name) {
			return false
		}
		if original.end > 0 && !s.continues(original.file, &original.bookmark) {
			return true
		}
		return bytes.HasPrefix(s.headOf(original.file, headSize), s.headOf(opened, headSize))
	})
}
