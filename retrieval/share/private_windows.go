package share

import "os"

// private reports whether dir exists. On Windows the home and the temporary
// folder lie in the user's profile, and inherit its access list.
func private(dir string) bool {
	info, err := os.Lstat(dir)
	return err == nil && info.IsDir()
}
