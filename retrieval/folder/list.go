package folder

import (
	"os"
	"slices"
	"strings"
)

// contents is one directory's entries, before any rule.
type contents struct {
	meta      // of the directory
	entries   []entry
	unsettled bool // an entry was fresh or failed, so it must be listed again
}

// looksEmpty allows for what a file manager leaves in a mount point.
func (c *contents) looksEmpty() bool {
	return !slices.ContainsFunc(c.entries, func(e entry) bool { return !e.hidden && !isHidden(e.name) })
}

type entry struct {
	meta
	name string
	err  error // then meta holds only the kind
}

// list reads a directory, unless the watcher vouches for the last reading. It
// updates dir's meta, which came from a parent that may not have been read again.
func (w *walk) list(dir *place) (*contents, error) {
	if c := w.unchanged[dir.path]; c != nil {
		if m, err := lstat(dir.path); err == nil && m == c.meta {
			dir.meta = m
			return c, nil
		}
	}
	c, err := readDir(dir.path)
	if err == nil {
		dir.meta = c.meta
	}
	return c, err
}

func readDir(path string) (*contents, error) {
	dir, err := os.OpenFile(path, openDir, 0)
	if err != nil {
		return nil, err
	}
	defer dir.Close()
	var c contents
	if c.meta, err = fstat(dir); err != nil {
		return nil, err
	}
	names, err := dir.ReadDir(-1)
	if err != nil {
		return nil, err
	}
	c.entries = make([]entry, len(names))
	for i, name := range names {
		e := &c.entries[i]
		e.name = name.Name()
		if e.meta, e.err = statEntry(dir, name); e.err != nil {
			if e.kind = regular; name.IsDir() {
				e.kind = directory
			}
		}
		c.unsettled = c.unsettled || e.err != nil || e.stamp.Fresh
	}
	slices.SortFunc(c.entries, func(a, b entry) int { return strings.Compare(a.name, b.name) })
	return &c, nil
}
