package folder

import (
	"encoding/json"
	"errors"
	"maps"
	"os"
	"sync"
)

// anchors tells an unmounted disk from a folder whose files were all deleted.
// Both look empty, but deleting leaves the same directory, while unmounting
// uncovers another. So it remembers the identity of each root and mount point.
type anchors struct {
	mu    sync.Mutex
	known map[string]identity // by source
	file  string
}

// Remember makes what the folder knows of its disks outlast the process, in the
// named file outside the corpus. Without it, a disk that was unmounted before
// the first Scan looks like a folder whose files were deleted.
func (f *Folder) Remember(file string) {
	a := &f.anchors
	a.mu.Lock()
	defer a.mu.Unlock()
	a.file = file
	// If the file is missing or damaged, the next scan writes it.
	if data, err := os.ReadFile(file); err == nil {
		_ = json.Unmarshal(data, &a.known)
	}
}

// moved reports whether dir is not the directory that last held files there.
func (a *anchors) moved(dir *place) bool {
	a.mu.Lock()
	defer a.mu.Unlock()
	id, ok := a.known[dir.source]
	return ok && id != dir.id
}

// update replaces the anchors with those that a scan found, but keeps those of
// what it could not reach.
func (a *anchors) update(dirs []place, l *Listing) error {
	found := map[string]identity{}
	for _, dir := range dirs {
		found[dir.source] = dir.id
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	for source, id := range a.known {
		if l.IsOffline(source + "/") {
			found[source] = id
		}
	}
	if a.file != "" && !maps.Equal(found, a.known) {
		data, err := json.Marshal(found)
		if err := errors.Join(err, os.WriteFile(a.file, data, 0o600)); err != nil {
			return err
		}
	}
	a.known = found
	return nil
}
