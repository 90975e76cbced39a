package folder

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"pgregory.net/rapid"

	"github.com/sluice/sluice/retrieval"
)

func TestNewSaysWhatIsWrong(t *testing.T) {
	dir := tree(t, "a/x.md", "ab/y.md", "home/audit.db")
	at := func(name string) string { return filepath.Join(dir, name) }
	for words, roots := range map[string][]Root{
		"no folder is given":  nil,
		"path is empty":       {{}},
		"does not exist":      {{Path: at("nowhere")}},
		"is a file":           {{Path: at("a/x.md")}},
		"keeps its own state": {{Path: at("home")}},
		"has no name":         {{"a", at("a")}, {"", at("ab")}},
		"no slash":            {{"a/b", at("a")}},
		"two folders":         {{"a", at("a")}, {"a", at("ab")}},
		"overlap":             {{"a", at("a")}, {"all", dir}},
	} {
		_, err := New(roots, Options{Exclude: []string{at("home")}})
		if e, ok := errors.AsType[*retrieval.Error](err); !ok || !strings.Contains(e.Message, words) {
			t.Errorf("New(%v) = %v, want %q", roots, err, words)
		}
	}
}

func TestNamedRoots(t *testing.T) {
	dir := tree(t, "a/x.md", "ab/deep/x.md", "ab/no.md")
	write(t, dir, "ab/.sluiceignore", "/no.md")
	roots := []Root{{"work", filepath.Join(dir, "a")}, {"work2", filepath.Join(dir, "ab")}}
	f, err := New(roots, Options{Extensions: []string{".md"}})
	must(t, err)
	expect(t, f, []string{"work/x.md", "work2/deep/x.md"},
		map[string]string{"work2/no.md": "line 1 of work2/.sluiceignore", "work2/.sluiceignore": "hidden"})
	refused(t, f, "x.md", "not exist")

	for path, want := range map[string]string{"ab/deep/x.md": "work2/deep/x.md", "a/new/y.md": "work/new/y.md", "a": "work", "c.md": ""} {
		if got, ok := f.Source(filepath.Join(dir, path)); got != want || ok != (want != "") {
			t.Errorf("Source(%q) = %q, %v; want %q", path, got, ok, want)
		}
	}

	t.Chdir(dir)
	same, err := New([]Root{{"work2", "./ab/"}, {"work", "ab/../a"}}, Options{})
	must(t, err)
	renamed, err := New([]Root{{"other", "ab"}, roots[0]}, Options{})
	must(t, err)
	if same.ID() != f.ID() || renamed.ID() == f.ID() {
		t.Errorf("ids: %s, the same roots %s, other names %s", f.ID(), same.ID(), renamed.ID())
	}

	must(t, os.Rename("a", "away"))
	if l, _ := f.Scan(t.Context()); !l.IsOffline("work/x.md") || l.IsOffline("work2/deep/x.md") {
		t.Errorf("offline = %q, want only work/", l.Offline)
	}
}

func TestRules(t *testing.T) {
	files := []string{"a.md", "LOUD.MD", "b.Txt", "#1 idea.md", "~draft.md", "sub/c.md", "dir.md/d.md", "50% [x] & 🙂.md", "exact.md"}
	dir := tree(t, files...)
	for _, name := range []string{".git/x.md", ".git/y.md", ".note.md", "~$report.docx", "a.md~", "#a.md#", "pic.png", "node_modules/x/README.md", "home/x.md"} {
		write(t, dir, name, "")
	}
	write(t, dir, "exact.md", strings.Repeat("x", 100))
	write(t, dir, "big.md", strings.Repeat("x", 101))
	f := open(t, dir, Options{MaxBytes: 100, Exclude: []string{filepath.Join(dir, "home")}})
	skipped := map[string]string{
		".git/": "hidden", ".note.md": "hidden", "~$report.docx": "temporary", "a.md~": "temporary", "#a.md#": "temporary",
		"pic.png": "type", "node_modules/": "!node_modules", "home/": "own state", "big.md": "limit of 100 bytes",
	}
	for _, r := range expect(t, f, files, skipped).Skipped {
		if r.Fault != (r.Source == "big.md") {
			t.Errorf("%s: fault = %v", r.Source, r.Fault)
		}
		if source := r.Source; strings.HasSuffix(source, "/") {
			refused(t, f, source+"x.md", r.Reason)
		} else {
			refused(t, f, source, r.Reason)
		}
	}

	write(t, filepath.Dir(dir), "outside.md", "secret")
	for _, source := range []string{"", ".", "sub", "dir.md", "../outside.md", "sub/../a.md", "./a.md", "sub//c.md", "a.md/", "a.md/x", "a\x00.md", filepath.Join(dir, "a.md")} {
		refused(t, f, source, "not exist")
	}
}

func TestLimits(t *testing.T) {
	deepest := strings.Repeat("d/", maxDepth)
	f := open(t, tree(t, deepest+"in.md", deepest+"d/out.md"), Options{})
	expect(t, f, []string{deepest + "in.md"}, map[string]string{deepest + "d/": "folders deep"})

	f = open(t, tree(t, "a.md", "b.png", "c/d.md"), Options{})
	f.maxEntries = 4
	expect(t, f, []string{"a.md", "c/d.md"}, map[string]string{"b.png": "type"})
	f.maxEntries = 3
	if _, err := f.Scan(t.Context()); err == nil || !strings.Contains(err.Error(), "more than 3 files") {
		t.Errorf("past the limit: %v", err)
	}
}

func TestCancelledScanListsNothing(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := open(t, tree(t, "a.md"), Options{}).Scan(ctx); !errors.Is(err, context.Canceled) {
		t.Errorf("err = %v", err)
	}
}

func TestUnmountedIsNotDeleted(t *testing.T) {
	dir := tree(t, "a.md")
	memory := filepath.Join(t.TempDir(), "mounts.json")
	restart := func() *Folder {
		f := open(t, dir, Options{})
		f.Remember(memory)
		return f
	}
	isOffline := func(f *Folder, words string) {
		t.Helper()
		l := expect(t, f, nil, map[string]string{".": words})
		if _, err := f.Stat("a.md"); !slices.Equal(l.Offline, []string{""}) || !errors.Is(err, ErrOffline) {
			t.Errorf("offline = %q, Stat: %v", l.Offline, err)
		}
	}
	f := restart()
	expect(t, f, []string{"a.md"}, nil)

	must(t, os.Rename(dir, dir+".disk"))
	isOffline(f, "missing")
	write(t, dir, ".DS_Store", "")
	isOffline(f, "empty folder")
	isOffline(restart(), "empty folder")
	isOffline(restart(), "empty folder")

	must(t, os.RemoveAll(dir))
	must(t, os.Rename(dir+".disk", dir))
	expect(t, f, []string{"a.md"}, nil)

	must(t, os.Remove(filepath.Join(dir, "a.md")))
	for _, f := range []*Folder{f, restart()} {
		if l := expect(t, f, nil, nil); l.Offline != nil {
			t.Errorf("after deleting every note, offline = %q", l.Offline)
		}
		refused(t, f, "a.md", "not exist")
	}
}

func TestRootThatLeavesDuringAScan(t *testing.T) {
	const files = 60
	dir := tree(t)
	for i := range files {
		write(t, dir, fmt.Sprintf("%d/a.md", i), "")
	}
	f := open(t, dir, Options{})
	for i := range 100 {
		moved := make(chan error)
		time.AfterFunc(time.Duration(i)*10*time.Microsecond, func() { moved <- os.Rename(dir, dir+".away") })
		l, err := f.Scan(t.Context())
		must(t, err)
		if len(l.Files) != files && !l.IsOffline("0/a.md") {
			t.Fatalf("%d files seem to be deleted", files-len(l.Files))
		}
		if <-moved == nil { // Windows refuses while the scan has it open
			must(t, os.Rename(dir+".away", dir))
		}
	}
}

func TestNoQuickEditGoesUnseen(t *testing.T) {
	dir := tree(t, "a.md")
	f := open(t, dir, Options{})
	var before Stamp
	for i := range 500 {
		write(t, dir, "a.md", fmt.Sprint(i%10))
		now, err := f.Stat("a.md")
		must(t, err)
		if before.Same(now) {
			t.Fatalf("edit %d left the stamp %+v", i, now)
		}
		before = now
	}
}

func TestFresh(t *testing.T) {
	now := time.Unix(1_800_000_000, 500_000_000)
	for age, want := range map[time.Duration]bool{
		0: true, 10 * time.Millisecond: true, 100 * time.Millisecond: false,
		1500 * time.Millisecond: true, 3500 * time.Millisecond: false, // whole seconds, as on FAT
		-time.Second: true, -time.Hour: false,
	} {
		s := Stamp{Modified: now.Add(-age).UnixNano()}.takenAt(now)
		if s.Fresh != want || s.Same(s) == want || !s.ModTime().Equal(now.Add(-age)) {
			t.Errorf("at age %v: %+v", age, s)
		}
	}
}

func TestEscapeMapsBack(t *testing.T) {
	parts := rapid.SampledFrom([]string{"a", "E9", "e9", "2F", "%", "\xe9", "\xff", "\xef\xbf", "\xbd", mark, "é", "🙂"})
	rapid.Check(t, func(t *rapid.T) {
		name := strings.Join(rapid.SliceOf(parts).Draw(t, "parts"), "")
		if problem := checkEscape(name); problem != "" {
			t.Fatal(problem)
		}
	})
}

func FuzzEscape(f *testing.F) {
	for _, name := range []string{"caf\xe9.md", mark + "2F", mark + mark, mark, mark + "C3" + mark + "A9"} {
		f.Add(name)
	}
	f.Fuzz(func(t *testing.T, name string) {
		if problem := checkEscape(name); problem != "" {
			t.Fatal(problem)
		}
	})
}

func checkEscape(name string) string {
	source := escape(name)
	if back, ok := unescape(source); !ok || back != name || !utf8.ValidString(source) {
		return fmt.Sprintf("%q became %q and then %q", name, source, back)
	}
	if back, ok := unescape(name); ok && strings.Count(back, "/") != strings.Count(name, "/") {
		return fmt.Sprintf("the source %q hides a slash", name)
	}
	return ""
}

func BenchmarkScan(b *testing.B) {
	for _, files := range []int{30_000, 300_000} {
		b.Run(fmt.Sprint(files), func(b *testing.B) {
			dir := b.TempDir()
			for i := range files {
				write(b, dir, fmt.Sprintf("guide-%d/part-%d/note-%d.md", i/1000, i/50, i), "")
			}
			write(b, dir, ignoreName, "drafts/\n*.old.md\n")
			f := open(b, dir, Options{})
			run := func(name string, scan func(context.Context) (Listing, error)) {
				b.Run(name, func(b *testing.B) {
					for b.Loop() {
						if l, err := scan(b.Context()); err != nil || len(l.Files) != files {
							b.Fatal(len(l.Files), err)
						}
					}
				})
			}
			run("full", f.Scan)
			_, err := f.Watch(b.Context())
			must(b, err)
			for range 2 { // one to start the watches, and one under them
				_, err = f.Rescan(b.Context())
				must(b, err)
			}
			run("watched", f.Rescan)
		})
	}
}
