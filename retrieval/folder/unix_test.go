//go:build unix

package folder

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"syscall"
	"testing"
	"time"
)

func symlinks(t *testing.T, dir string, targets map[string]string) {
	t.Helper()
	for name, target := range targets {
		must(t, os.Symlink(target, filepath.Join(dir, name)))
	}
}

func TestAnyName(t *testing.T) {
	names := []string{"a\nb.md", `back\slash.md`, "what?.md", "%41.md", " .md", "-x.md", "c:d.md", "e\u0301.md"}
	files := append([]string{}, names...)
	if runtime.GOOS == "linux" { // macOS has no such names
		names = append(names, "é.md", "caf\xe9.md", "caf\xe8.md", "caf"+mark+"E9.md", "\xff/x.md")
		files = append(files, "é.md", "caf"+mark+"E9.md", "caf"+mark+"E8.md", "caf"+mark+mark+"E9.md", mark+"FF/x.md")
	}
	dir := tree(t, names...)
	f := open(t, dir, Options{})
	expect(t, f, files, nil)
	for i, source := range files {
		if data, _, _ := f.Read(source); string(data) != names[i] {
			t.Errorf("%q holds %q, want %q", source, data, names[i])
		}
		if got, _ := f.Source(filepath.Join(dir, names[i])); got != source {
			t.Errorf("Source(%q) = %q, want %q", names[i], got, source)
		}
	}
}

func TestLinks(t *testing.T) {
	dir := tree(t, "a.md", "sub/b.md", "private/p.md", ".store/h.md", "../out/o.md", "../out/deep/d.md", "../lone.md", "../home/key.txt")
	write(t, dir, ignoreName, "private/\nunwanted")
	symlinks(t, dir, map[string]string{
		"again.md": "a.md", "sub/up": "..", "peek.md": "private/p.md", "annex.md": ".store/h.md", "self.md": "self.md",
		"ext": "../out", "ext2": "../out", "inner": "../out/deep", "lone.md": "../lone.md", "key.txt": "../home/key.txt",
		"unwanted": "../out", "../out/loop": ".", "../out/back": dir,
	})
	o := Options{Exclude: []string{filepath.Join(dir, "../home")}}
	skipped := map[string]string{
		ignoreName: "hidden", ".store/": "hidden", "private/": "ignored", "unwanted/": "ignored", "key.txt": "own state",
		"again.md": "same as a.md", "sub/up/": "own folder", "peek.md": "same as private/p.md", "self.md": "leads nowhere",
	}
	with := func(more map[string]string) map[string]string {
		for source, words := range skipped {
			more[source] = words
		}
		return more
	}

	f := open(t, dir, o)
	const out = "follow_links"
	expect(t, f, []string{"a.md", "sub/b.md"}, with(map[string]string{"annex.md": out, "ext/": out, "ext2/": out, "inner/": out, "lone.md": out}))
	for source, words := range map[string]string{"lone.md": out, "ext/o.md": out, "peek.md": "same as", "sub/up/a.md": "same as"} {
		refused(t, f, source, words)
	}

	o.FollowLinks = true
	f = open(t, dir, o)
	expect(t, f, []string{"a.md", "sub/b.md", "annex.md", "ext/o.md", "ext/deep/d.md", "lone.md"},
		with(map[string]string{"ext2/": "same as ext", "inner/": "same as ext/deep", "ext/loop/": "same as ext", "ext/back/": "own folder"}))
	refused(t, f, "ext/back/private/p.md", "same as")
	if source, _ := f.Source(filepath.Join(dir, "ext/o.md")); source != "ext/o.md" {
		t.Errorf("Source = %q", source)
	}

	must(t, os.Rename(filepath.Join(dir, "../out"), filepath.Join(dir, "../unmounted")))
	if l, _ := f.Scan(t.Context()); !l.IsOffline("ext/o.md") || l.IsOffline("extra.md") {
		t.Errorf("with the link's disk away, offline = %q", l.Offline)
	}
}

func TestLinkToAFolderAboveTheRoot(t *testing.T) {
	dir := tree(t, "a.md", "no.md", "../b.md")
	write(t, dir, ignoreName, "/no.md")
	symlinks(t, dir, map[string]string{"up": ".."})
	f := open(t, dir, Options{FollowLinks: true})
	expect(t, f, []string{"a.md", "up/b.md"}, map[string]string{ignoreName: "hidden", "no.md": "ignored", "up/notes/": "own folder"})
	refused(t, f, "up/notes/no.md", "own folder")
}

func TestRootByALink(t *testing.T) {
	dir := tree(t, "a.md")
	must(t, os.Symlink(dir, dir+".link"))
	f := open(t, dir+".link", Options{})
	expect(t, f, []string{"a.md"}, nil)
	if source, _ := f.Source(dir + ".link/a.md"); source != "a.md" || f.ID() != open(t, dir, Options{}).ID() {
		t.Errorf("source %q, id %s", source, f.ID())
	}
}

func TestLinkedIgnoreFile(t *testing.T) {
	dir := tree(t, "a.md", "b.md")
	symlinks(t, dir, map[string]string{ignoreName: ".gitignore"})
	f := open(t, dir, Options{})
	expect(t, f, nil, map[string]string{".": "leads nowhere"})
	write(t, dir, ".gitignore", "b.md")
	expect(t, f, []string{"a.md"}, map[string]string{ignoreName: "hidden", ".gitignore": "hidden", "b.md": "ignored"})
}

func TestPipesDoNotBlock(t *testing.T) {
	dir := tree(t, "a.md", "sub/b.md")
	for _, name := range []string{"pipe.md", "sub/" + ignoreName} {
		must(t, syscall.Mkfifo(filepath.Join(dir, name), 0o644))
	}
	f := open(t, dir, Options{})
	expect(t, f, []string{"a.md"}, map[string]string{"pipe.md": "pipe", "sub/": "pipe"})
	refused(t, f, "pipe.md", "pipe")
}

// The path was checked a moment ago, and has been replaced since.
func TestReadAfterASwap(t *testing.T) {
	dir := tree(t, "../out/x.md")
	symlinks(t, dir, map[string]string{"sub": "../out", "x.md": "../out/x.md"})
	must(t, syscall.Mkfifo(filepath.Join(dir, "pipe.md"), 0o644))
	for _, name := range []string{"sub/x.md", "x.md", "pipe.md"} {
		if data, _, err := readFile(dir, filepath.Join(dir, name), 100); err == nil {
			t.Errorf("%s gave %q", name, data)
		}
	}
}

func TestEditThatKeepsSizeAndTime(t *testing.T) {
	dir := tree(t)
	f := open(t, dir, Options{})
	settled := func(content string) Stamp {
		write(t, dir, "a.md", content)
		must(t, os.Chtimes(filepath.Join(dir, "a.md"), time.Time{}, time.Unix(1e9, 1)))
		time.Sleep(2 * fineTick)
		s, err := f.Stat("a.md")
		must(t, err)
		return s
	}
	if before, after := settled("old"), settled("new"); before.Same(after) || !after.Same(after) {
		t.Errorf("before %+v, after %+v", before, after)
	}
}

func TestUnreadable(t *testing.T) {
	dir := tree(t, "a.md", "locked.md", "shut/x.md", "blind/x.md", "guarded/x.md", "guarded/"+ignoreName)
	for name, mode := range map[string]fs.FileMode{"locked.md": 0, "shut": 0, "blind": 0o444, "guarded/" + ignoreName: 0, "..": 0o755, "../..": 0o755} {
		must(t, os.Chmod(filepath.Join(dir, name), mode))
		t.Cleanup(func() { _ = os.Chmod(filepath.Join(dir, name), 0o700) })
	}
	if os.Geteuid() == 0 { // root may read anything
		must(t, syscall.Seteuid(65534))
		t.Cleanup(func() { must(t, syscall.Seteuid(0)) })
	}
	f := open(t, dir, Options{})
	l, err := f.Scan(t.Context())
	must(t, err)
	if len(l.Files) != 2 || len(l.Skipped) != 3 || l.Offline != nil {
		t.Errorf("listing = %+v, want two files and three folders skipped", l)
	}
	for _, source := range []string{"shut/x.md", "blind/x.md", "guarded/x.md"} {
		refused(t, f, source, "permission denied")
	}
	_, _, err = f.Read("locked.md")
	if skip, ok := errors.AsType[*Skip](err); !ok || !skip.Fault || errors.Is(err, ErrOffline) {
		t.Errorf("locked.md: %v", err)
	}
}

func TestWatchFollowedLinks(t *testing.T) {
	dir := tree(t, "../out/a.md", "../far/b.md")
	symlinks(t, dir, map[string]string{"ext": "../out", "b.md": "../far/b.md"})
	m := follow(t, open(t, dir, Options{FollowLinks: true}), watchBudget())
	m.await(map[string]string{"ext/a.md": "../out/a.md", "b.md": "../far/b.md"})
	write(t, dir, "../out/a.md", "1")
	m.await(map[string]string{"ext/a.md": "1", "b.md": "../far/b.md"})
	write(t, dir, "../far/b.md", "2")
	m.await(map[string]string{"ext/a.md": "1", "b.md": "2"})
}
