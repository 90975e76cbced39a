// Package allow keeps the flagged passages that the operator lets a model read.
//
// The list is the folder "allowed" in the home. Each entry is an empty file
// named by the SHA-256 of a passage's text, in lower-case hex. So it holds no
// text or file name, an edited passage needs a new review, and every process
// sees a change at once, with no lock. Other files in the folder are ignored.
package allow

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
)

// List is the allow list of a home. The zero List allows nothing.
type List struct{ dir string }

// In returns the list of the home in that folder.
func In(home string) List { return List{filepath.Join(home, "allowed")} }

// Sum returns the name under which a passage is listed.
func Sum(text string) string {
	sum := sha256.Sum256([]byte(text))
	return hex.EncodeToString(sum[:])
}

// Has reports whether a passage is allowed. A list that cannot be read allows nothing.
func (l List) Has(text string) bool { return l.HasSum(Sum(text)) }

// HasSum is Has for a passage that is known by its Sum.
func (l List) HasSum(sum string) bool {
	if l.dir == "" {
		return false
	}
	info, err := os.Lstat(filepath.Join(l.dir, sum))
	return err == nil && info.Mode().IsRegular()
}

// Set allows a passage, or takes that back. The change survives a power cut.
func (l List) Set(text string, allowed bool) error {
	if err := l.set(filepath.Join(l.dir, Sum(text)), allowed); err != nil {
		return fmt.Errorf("cannot change the list of allowed passages (%w); make %s a folder that you can write to", err, l.dir)
	}
	return nil
}

func (l List) set(entry string, allowed bool) error {
	err := os.MkdirAll(l.dir, 0o700)
	if err != nil {
		return err
	}
	if allowed {
		err = os.WriteFile(entry, nil, 0o600)
	} else if err = os.Remove(entry); errors.Is(err, fs.ErrNotExist) {
		err = nil
	}
	if err != nil || runtime.GOOS == "windows" { // which cannot sync a folder
		return err
	}
	dir, err := os.Open(l.dir)
	if err != nil {
		return err
	}
	return errors.Join(dir.Sync(), dir.Close())
}
