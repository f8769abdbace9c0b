package wasi

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"
	"strings"
	"syscall"

	fsys "github.com/tetratelabs/wazero/experimental/sys"
	"github.com/tetratelabs/wazero/sys"
)

// entriesAtOnce is how much of a directory is read between two looks at the deadline.
const entriesAtOnce = 256

func (c Config) openRoot(guestPath string) (*os.Root, error) {
	dir := c.Mounts[guestPath]
	if c.OpenMount != nil {
		// Nothing is looked at first: an error must not tell what a refused path is.
		root, err := c.OpenMount(dir)
		if err != nil {
			return nil, fmt.Errorf("mounts: %q: %w", guestPath, err)
		}
		return root, nil
	}
	// Looking first keeps a FIFO from blocking the open.
	if info, err := os.Stat(dir); err == nil && !info.IsDir() {
		return nil, fmt.Errorf("mounts: %q: %q is not a directory; mount the directory that holds it", guestPath, dir)
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return nil, fmt.Errorf("mounts: %q needs a directory that can be read: %w", guestPath, err)
	}
	return root, nil
}

// mount serves the regular files and directories below a root, for reading.
type mount struct {
	fsys.UnimplementedFS
	process *Process
	root    *os.Root
}

func (m *mount) OpenFile(path string, flag fsys.Oflag, _ fs.FileMode) (fsys.File, fsys.Errno) {
	if flag&(fsys.O_WRONLY|fsys.O_RDWR|fsys.O_CREAT|fsys.O_TRUNC|fsys.O_APPEND) != 0 {
		return nil, fsys.EROFS
	}
	if len(m.process.files) >= MaxOpenFiles {
		return nil, fsys.EAGAIN // wazero cannot say EMFILE
	}
	// Opening a device can have effects, so look first.
	look := m.Stat
	if flag&fsys.O_NOFOLLOW != 0 {
		look = m.Lstat
	}
	stat, errno := look(path)
	if errno = cmp.Or(errno, servable(stat.Mode)); errno != 0 {
		return nil, errno
	}
	// The name may have become a FIFO since, so do not block, and look again.
	opened, err := m.root.OpenFile(relative(path), os.O_RDONLY|syscall.O_NONBLOCK|syscall.O_NOCTTY, 0)
	if err != nil {
		return nil, toErrno(err)
	}
	stat, errno = toStat(opened.Stat())
	if errno = cmp.Or(errno, servable(stat.Mode)); errno != 0 {
		_ = opened.Close()
		return nil, errno
	}
	f := &file{process: m.process, os: opened, opened: stat}
	m.process.files[f] = struct{}{}
	return f, 0
}

// relative mends the paths that wazero makes below an open descriptor of the mount's top, whose name is "".
func relative(path string) string { return cmp.Or(strings.TrimLeft(path, "/"), ".") }

func servable(mode fs.FileMode) fsys.Errno {
	switch mode.Type() {
	case 0, fs.ModeDir:
		return 0
	case fs.ModeSymlink:
		return fsys.ELOOP
	}
	return fsys.EACCES
}

func (m *mount) Stat(path string) (sys.Stat_t, fsys.Errno) {
	return toStat(m.root.Stat(relative(path)))
}

func (m *mount) Lstat(path string) (sys.Stat_t, fsys.Errno) {
	return toStat(m.root.Lstat(relative(path)))
}

func (m *mount) Readlink(path string) (string, fsys.Errno) {
	target, err := m.root.Readlink(relative(path))
	return target, toErrno(err)
}

// file is an open file or directory of a mount.
type file struct {
	fsys.UnimplementedFile
	process *Process
	os      *os.File
	opened  sys.Stat_t
}

func (f *file) Dev() (uint64, fsys.Errno)      { return f.opened.Dev, 0 }
func (f *file) Ino() (sys.Inode, fsys.Errno)   { return f.opened.Ino, 0 }
func (f *file) IsDir() (bool, fsys.Errno)      { return f.opened.Mode.IsDir(), 0 }
func (f *file) Stat() (sys.Stat_t, fsys.Errno) { return toStat(f.os.Stat()) }

// SetAppend is reached by every change of flags, such as making a file non-blocking.
func (f *file) SetAppend(enable bool) fsys.Errno {
	if enable {
		return fsys.EROFS
	}
	return 0
}

func (f *file) Read(p []byte) (int, fsys.Errno) {
	return f.readChunks(p, func(chunk []byte, _ int) (int, error) { return f.os.Read(chunk) })
}

func (f *file) Pread(p []byte, offset int64) (int, fsys.Errno) {
	if offset < 0 {
		return 0, fsys.EINVAL
	}
	return f.readChunks(p, func(chunk []byte, done int) (int, error) { return f.os.ReadAt(chunk, offset+int64(done)) })
}

func (f *file) readChunks(p []byte, read func(chunk []byte, done int) (int, error)) (done int, _ fsys.Errno) {
	for chunk := range slices.Chunk(p, chunkSize) {
		f.process.guest.Check()
		n, err := read(chunk, done)
		if done += n; n < len(chunk) {
			return done, toErrno(err)
		}
	}
	return done, 0
}

// fileOffset keeps go vet from taking wazero's Seek for a mistyped io.Seeker.
type fileOffset = int64

func (f *file) Seek(offset fileOffset, whence int) (int64, fsys.Errno) {
	if whence < io.SeekStart || whence > io.SeekEnd {
		return 0, fsys.EINVAL
	}
	position, err := f.os.Seek(offset, whence)
	return position, toErrno(err)
}

// Readdir grows with what the directory holds, not with n.
func (f *file) Readdir(n int) (entries []fsys.Dirent, _ fsys.Errno) {
	for n <= 0 || len(entries) < n {
		f.process.guest.Check()
		step := entriesAtOnce
		if n > 0 {
			step = min(step, n-len(entries))
		}
		infos, err := f.os.Readdir(step)
		for _, info := range infos {
			entries = append(entries, fsys.Dirent{Name: info.Name(), Ino: sys.NewStat_t(info).Ino, Type: info.Mode().Type()})
		}
		if err != nil {
			return entries, toErrno(err)
		}
	}
	return entries, 0
}

func (f *file) Close() fsys.Errno {
	delete(f.process.files, f)
	return toErrno(f.os.Close())
}

func toStat(info fs.FileInfo, err error) (sys.Stat_t, fsys.Errno) {
	if err != nil {
		return sys.Stat_t{}, toErrno(err)
	}
	return sys.NewStat_t(info), 0
}

func toErrno(err error) fsys.Errno {
	switch {
	case err == nil, errors.Is(err, io.EOF):
		return 0
	case errors.As(err, new(syscall.Errno)):
		return fsys.UnwrapOSError(err)
	}
	return fsys.EPERM // os.Root's refusal of a path that leads out has no number
}
