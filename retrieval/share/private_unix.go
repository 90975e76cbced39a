//go:build unix

package share

import (
	"os"
	"syscall"
)

// private reports whether only this user can enter dir. A temporary directory's
// name is free for anyone to take once it is gone, so clients check too.
func private(dir string) bool {
	info, err := os.Lstat(dir)
	if err != nil {
		return false
	}
	st, ok := info.Sys().(*syscall.Stat_t)
	return ok && info.IsDir() && info.Mode().Perm()&0o077 == 0 && int(st.Uid) == os.Geteuid()
}
