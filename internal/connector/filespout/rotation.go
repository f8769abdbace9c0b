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
			file.rotated = false // so that review looks for later rotations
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
		return identify(c.info).inode == file.inode && (file.end > 0 || series(file.home, c.path) != "" && c.info.ModTime().UnixNano() >= file.since)
	}
	if !s.takeOver(file, s.beside(file), fits) {
		s.takeOver(file, slices.Collect(maps.Values(s.matches)), fits)
	}
}

// trace looks for the copy of a file that is gone or has been truncated.
func (s *scan) trace(file *followed) {
	if _, matched := s.matches[file.id]; file.file != nil && !file.cut && (matched || !isDeleted(file.file)) {
		return
	}
	was := file.id
	file.copied = s.takeOver(file, s.beside(file), func(c candidate) bool {
		return identify(c.info) != was && series(file.home, c.path) != "" && (file.end > 0 || s.startsAlike(file, c))
	})
}

// startsAlike recognises the copy of a file that is open and has not been read yet.
func (s *scan) startsAlike(file *followed, c candidate) bool {
	if file.file == nil || file.cut {
		return false
	}
	opened, ok := s.reopen(c)
	if !ok {
		return false
	}
	defer opened.Close()
	head := s.headOf(file.file, headSize)
	return len(head) > 0 && bytes.Equal(head, s.headOf(opened, headSize))
}

// review notes where a file now stands, and takes in the rotations that were missed.
func (s *scan) review(file *followed) {
	if file.file == nil || file.cut {
		if !s.unsure {
			s.giveUp(file)
		}
		return
	}
	c, matched := s.matches[file.id]
	if !matched {
		if !file.rotated || s.mayHaveRotatedAgain(file) {
			s.addLaterRotations(file)
		}
		return
	}
	if modified := c.info.ModTime().UnixNano(); file.since != 0 && file.since != modified {
		s.addUnread(file)
		file.since = modified
	}
	if file.end > 0 {
		file.since = 0
	}
	file.name, file.rotated = s.plan.nameOf(c.path), false
	file.home = file.name
}

// mayHaveRotatedAgain reports whether a rotated file has moved on, or has no successor whose own rotation would be seen.
func (s *scan) mayHaveRotatedAgain(file *followed) bool {
	info, err := s.plan.gate.Stat(s.plan.topology.Abs(file.name))
	return err != nil || identify(info) != file.id || !slices.ContainsFunc(s.files, func(other *followed) bool {
		return other.name == file.home && !other.rotated
	})
}

// addLaterRotations is for a file that has been rotated out of what path matches. Those of its
// series that are no older came and went under its name while nothing was looking.
func (s *scan) addLaterRotations(file *followed) {
	neighbours := s.beside(file)
	at := slices.IndexFunc(neighbours, func(c candidate) bool { return identify(c.info) == file.id })
	if at >= 0 && s.plan.nameOf(neighbours[at].path) == file.home {
		return // it came after the matches were listed
	}
	if file.end == 0 {
		s.addUnread(file)
	}
	if !file.rotated {
		file.rotated, s.turn = true, 0
	}
	if at < 0 {
		return
	}
	self := neighbours[at]
	file.name = s.plan.nameOf(self.path)
	own := series(file.home, self.path)
	s.addRotations(file, slices.Index(s.files, file)+1, func(c candidate) bool {
		return own != "" && series(file.home, c.path) == own && !c.info.ModTime().Before(self.info.ModTime())
	})
}

var numbered = regexp.MustCompile(`^[._-]\d[\d._-]*(\.gz)?$`)

// addUnread is for a file of which nothing had been read, so that its copies are known by name and time alone.
func (s *scan) addUnread(file *followed) bool {
	return s.addRotations(file, slices.Index(s.files, file), func(c candidate) bool {
		suffix, ok := strings.CutPrefix(s.plan.nameOf(c.path), file.home)
		return ok && numbered.MatchString(suffix) && c.info.ModTime().UnixNano() >= file.since
	})
}

// addRotations starts on the files beside one that fit, at a place in the order, and reports whether there were any.
func (s *scan) addRotations(file *followed, place int, fits func(candidate) bool) (added bool) {
	for _, c := range s.beside(file) {
		id := identify(c.info)
		if _, matched := s.matches[id]; matched || s.claimed[id] || !fits(c) {
			continue
		}
		opened, ok := s.reopenUnlessCopying(c)
		if !ok {
			continue
		}
		later := &followed{bookmark: bookmark{home: file.home}, rotated: true}
		s.attach(later, c, opened)
		s.files = slices.Insert(s.files, place, later)
		place, added = place+1, true
	}
	return added
}

// isCopyInTheMaking recognises app.log.1 before app.log is truncated, and app.log.1.gz before
// app.log.1 is deleted. It also holds back the copy of a file whose truncation is not yet known.
func (s *scan) isCopyInTheMaking(c candidate, opened *os.File) bool {
	name := s.plan.nameOf(c.path)
	return slices.ContainsFunc(s.files, func(original *followed) bool {
		if added, ok := strings.CutPrefix(name, original.name); !ok || original.file == nil || strings.IndexAny(added, "._-") != 0 {
			return false
		}
		if original.end > 0 && !s.continues(original.file, &original.bookmark) {
			return true
		}
		return bytes.HasPrefix(s.headOf(original.file, headSize), s.headOf(opened, headSize))
	})
}
