package hub

import (
	"errors"
	"fmt"
	"path/filepath"
)

// Check hashes the model's files afresh, and never downloads. The error names the
// first bad file, and is fs.ErrNotExist if that is missing.
func (h Hub) Check(m Model) error {
	dir := m.snapshot(string(UserCache()))
	if h.Dir != "" {
		dir, _ = h.locate(m)
	}
	for _, f := range m.files {
		path := filepath.Join(dir, f.name)
		if err := checkHash(path, f); errors.Is(err, errDamaged) {
			return fmt.Errorf("%s %w", path, err)
		} else if err != nil {
			return err
		}
	}
	return nil
}
