package folder

import (
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
	"time"
)

const (
	openFile = os.O_RDONLY
	openDir  = os.O_RDONLY
)

func lstat(path string) (meta, error) {
	return stat(path, func() (fs.FileInfo, error) { return os.Lstat(path) })
}

func fstat(file *os.File) (meta, error) { return stat(file.Name(), file.Stat) }

// statEntry asks the file itself: NTFS updates a directory's copy of the size
// and times late.
func statEntry(dir *os.File, e fs.DirEntry) (meta, error) {
	return lstat(filepath.Join(dir.Name(), e.Name()))
}

func stat(path string, call func() (fs.FileInfo, error)) (meta, error) {
	now := time.Now()
	info, err := call()
	if err != nil {
		return meta{}, err
	}
	data, ok := info.Sys().(*syscall.Win32FileAttributeData)
	if !ok {
		return meta{}, fs.ErrInvalid
	}
	created := data.CreationTime.Nanoseconds()
	m := meta{
		stamp:  Stamp{Size: info.Size(), Modified: info.ModTime().UnixNano(), Changed: created}.takenAt(now),
		id:     identity{Inode: created},
		hidden: data.FileAttributes&syscall.FILE_ATTRIBUTE_HIDDEN != 0,
	}
	switch mode := info.Mode(); {
	case mode&(fs.ModeSymlink|fs.ModeIrregular) != 0 && isLink(path):
		m.kind = link
	case mode.IsDir():
		m.kind = directory
	case (mode &^ fs.ModeIrregular).IsRegular():
		m.kind = regular
	}
	return m, nil
}

// isLink tells a junction from a cloud drive's file. Go calls both irregular.
func isLink(path string) bool {
	_, err := os.Readlink(path)
	return err == nil
}
