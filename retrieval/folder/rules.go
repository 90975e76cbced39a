package folder

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
)

// place is a file or folder, and what a walk from the root has learnt on the way.
type place struct {
	meta
	source string
	path   string // real: no part of it is a link, except the last if kind is link
	base   string // the root or followed link's target that path lies in
	depth  int
	ignore *ignoreRules // of the folders above, and after enter its own
	anchor bool         // it is a root, a link's target or a mount point
}

// root returns the place of a root. Any fault there is taken for a disk that is away.
func (f *Folder) root(r Root) (place, error) {
	p := place{source: r.Name, path: r.Path, base: r.Path, anchor: true}
	var err error
	p.meta, err = lstat(r.Path)
	switch {
	case gone(err), err == nil && p.kind != directory:
		return p, offlineMissing
	case err != nil:
		return p, unreachableRoot(err)
	}
	return p, nil
}

func unreachableRoot(err error) error {
	return offline(fmt.Sprintf("the folder cannot be opened (%v): check its disk and its permissions", cause(err)))
}

// child returns the place of an entry of dir.
func (dir *place) child(name string, m meta) place {
	return place{
		meta:   m,
		source: join(dir.source, escape(name)),
		path:   strings.TrimSuffix(dir.path, string(filepath.Separator)) + string(filepath.Separator) + name,
		base:   dir.base,
		depth:  dir.depth + 1,
		ignore: dir.ignore,
		anchor: m.kind == directory && m.id.Device != dir.id.Device,
	}
}

func (p *place) name() string { return p.source[strings.LastIndexByte(p.source, '/')+1:] }

// admit returns a *Skip if p is left out. A link that is to be followed becomes
// its target.
func (f *Folder) admit(p *place) error {
	name := p.name()
	if p.hidden || isHidden(name) {
		return skipHidden
	}
	if p.kind == link {
		return f.follow(p)
	}
	if err := p.ignored(p.kind == directory); err != nil {
		return err
	}
	switch {
	case p.kind == directory && f.isExcluded(p.path):
		return skipOwn
	case p.kind == directory && p.depth > maxDepth:
		return skipDeep
	case p.kind == directory:
		return nil
	case isTemporary(name):
		return skipTemporary
	case p.kind != regular:
		return skipSpecial
	case !f.wants(name):
		return skipType
	}
	return f.checkSize(p.stamp.Size)
}

func (f *Folder) wants(name string) bool { return f.extensions[strings.ToLower(filepath.Ext(name))] }

func (f *Folder) checkSize(size int64) error {
	if size <= f.maxBytes {
		return nil
	}
	return &Skip{Fault: true, Reason: fmt.Sprintf("larger than the limit of %s: split it, or list it in %s", byteSize(f.maxBytes), ignoreName)}
}

func byteSize(n int64) string {
	if n%(1<<20) == 0 {
		return fmt.Sprintf("%d MiB", n>>20)
	}
	return fmt.Sprintf("%d bytes", n)
}

func isHidden(name string) bool { return strings.HasPrefix(name, ".") }

var temporaryEndings = []string{"~", ".tmp", ".swp", ".bak", ".crswap", "___jb_tmp___", "___jb_old___"}

// isTemporary knows the files of Word (~$), Emacs (#), Vim, browsers and JetBrains.
func isTemporary(name string) bool {
	return strings.HasPrefix(name, "~$") || strings.HasPrefix(name, "#") && strings.HasSuffix(name, "#") ||
		slices.ContainsFunc(temporaryEndings, func(end string) bool { return strings.HasSuffix(name, end) })
}
