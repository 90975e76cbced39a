//go:build unix

package folder

import (
	"io/fs"
	"os"
	"time"

	"golang.org/x/sys/unix"
)

// These flags keep an open from waiting on a pipe that has taken a file's place.
const (
	openFile = os.O_RDONLY | unix.O_NONBLOCK
	openDir  = os.O_RDONLY | unix.O_DIRECTORY | unix.O_NOFOLLOW
)

func lstat(path string) (meta, error) {
	return stat(func(st *unix.Stat_t) error { return unix.Lstat(path, st) })
}

func fstat(file *os.File) (meta, error) {
	return stat(func(st *unix.Stat_t) error { return unix.Fstat(int(file.Fd()), st) })
}

// statEntry looks the name up in the open directory, which is quicker than by
// its whole path.
func statEntry(dir *os.File, e fs.DirEntry) (meta, error) {
	return stat(func(st *unix.Stat_t) error {
		return unix.Fstatat(int(dir.Fd()), e.Name(), st, unix.AT_SYMLINK_NOFOLLOW)
	})
}

func stat(call func(*unix.Stat_t) error) (meta, error) {
	now := time.Now()
	var st unix.Stat_t
	err := call(&st)
	for err == unix.EINTR { //nolint:errorlint // a bare errno
		err = call(&st)
	}
	if err != nil {
		return meta{}, err
	}
	m := meta{id: identity{int64(st.Dev), int64(st.Ino)}}
	m.stamp = Stamp{Size: st.Size, Modified: st.Mtim.Nano(), Changed: st.Ctim.Nano(), Inode: m.id.Inode}.takenAt(now)
	switch st.Mode & unix.S_IFMT {
	case unix.S_IFREG:
		m.kind = regular
	case unix.S_IFDIR:
		m.kind = directory
	case unix.S_IFLNK:
		m.kind = link
	}
	return m, nil
}
