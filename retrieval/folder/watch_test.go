package folder

import (
	"context"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime"
	"testing"
	"time"

	"github.com/fsnotify/fsnotify"
)

// mirror keeps a copy of a folder as an index would: it scans only when told
// to, and reads only files whose stamps differ.
type mirror struct {
	t      testing.TB
	folder *Folder
	due    <-chan struct{}
	stamps map[string]Stamp
	texts  map[string]string
}

func follow(t testing.TB, f *Folder, budget int) *mirror {
	due, err := f.watch(t.Context(), budget)
	must(t, err)
	t.Cleanup(func() {
		for range due { // until the watcher has let go of the folder
		}
	})
	return &mirror{t: t, folder: f, due: due}
}

// await follows signals until the copy is as wanted, and there are no more.
func (m *mirror) await(want map[string]string) {
	m.t.Helper()
	for deadline := time.After(time.Minute); !maps.Equal(m.texts, want) || len(m.due) > 0; {
		select {
		case <-m.due:
			m.update()
		case <-deadline:
			m.t.Fatalf("the copy has %d files, want %d:\n%.500v\n%.500v", len(m.texts), len(want), m.texts, want)
		}
	}
}

func (m *mirror) update() {
	l, err := m.folder.Rescan(context.Background())
	must(m.t, err)
	// No patrol may make up for a lost event.
	m.folder.scanning.Lock()
	if w := m.folder.watcher; w.events != nil {
		w.mu.Lock()
		w.interval = time.Hour
		w.mu.Unlock()
	}
	m.folder.scanning.Unlock()

	stamps, texts := map[string]Stamp{}, map[string]string{}
	for _, file := range l.Files {
		if m.stamps[file.Source].Same(file.Stamp) {
			stamps[file.Source], texts[file.Source] = file.Stamp, m.texts[file.Source]
		} else if data, stamp, err := m.folder.Read(file.Source); err == nil {
			stamps[file.Source], texts[file.Source] = stamp, string(data)
		}
	}
	m.stamps, m.texts = stamps, texts
}

func TestWatch(t *testing.T) {
	for name, budget := range map[string]int{"events": watchBudget(), "past the limit": 3, "polling": -1} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			dir := tree(t, "a.md")
			move := func(from, to string) { must(t, os.Rename(filepath.Join(dir, from), filepath.Join(dir, to))) }
			m := follow(t, open(t, dir, Options{}), budget)
			m.await(map[string]string{"a.md": "a.md"})

			write(t, dir, "a.md", "edited")
			m.await(map[string]string{"a.md": "edited"})

			write(t, dir, ".a.md.tmp", "saved")
			move(".a.md.tmp", "a.md")
			m.await(map[string]string{"a.md": "saved"})

			must(t, os.Remove(filepath.Join(dir, "a.md")))
			write(t, dir, "x/y/z/b.md", "new")
			m.await(map[string]string{"x/y/z/b.md": "new"})

			move("x", "w")
			m.await(map[string]string{"w/y/z/b.md": "new"})
			write(t, dir, "w/y/z/b.md", "moved")
			m.await(map[string]string{"w/y/z/b.md": "moved"})

			must(t, os.RemoveAll(filepath.Join(dir, "w/y")))
			write(t, dir, "w/y/z/b.md", "made again")
			m.await(map[string]string{"w/y/z/b.md": "made again"})

			write(t, dir, ignoreName, "y/")
			m.await(nil)
			write(t, dir, ignoreName, "")
			m.await(map[string]string{"w/y/z/b.md": "made again"})

			// Moving the folder above a root sends no event, like an unmount.
			above := filepath.Dir(dir)
			must(t, os.Rename(above, above+".away"))
			m.await(nil)
			must(t, os.Rename(above+".away", above))
			m.await(map[string]string{"w/y/z/b.md": "made again"})
			write(t, dir, "w/y/z/b.md", "back")
			m.await(map[string]string{"w/y/z/b.md": "back"})
		})
	}
}

func TestWatchRandomChanges(t *testing.T) {
	t.Parallel()
	dir := tree(t)
	m := follow(t, open(t, dir, Options{}), watchBudget())
	random := rand.New(rand.NewPCG(1, 2))
	somewhere := func() string {
		path := dir
		for range 1 + random.IntN(3) {
			path = filepath.Join(path, string(rune('a'+random.IntN(2))))
		}
		return path
	}
	for round := range 60 {
		for step := range 1 + random.IntN(6) {
			switch random.IntN(6) {
			case 0:
				must(t, os.RemoveAll(somewhere()))
			case 1, 2:
				_ = os.Rename(somewhere(), somewhere()) // most pairs cannot be
			default:
				write(t, somewhere(), "n.md", fmt.Sprintf("%2d.%d", round, step))
			}
		}
		want := map[string]string{}
		must(t, filepath.WalkDir(dir, func(path string, e os.DirEntry, err error) error {
			if err == nil && !e.IsDir() {
				var data []byte
				data, err = os.ReadFile(path)
				want[filepath.ToSlash(path[len(dir)+1:])] = string(data)
			}
			return err
		}))
		m.await(want)
	}
}

func TestWatchBranchSwitch(t *testing.T) {
	t.Parallel()
	dir := tree(t)
	m := follow(t, open(t, dir, Options{}), watchBudget())
	for _, branch := range []string{"main", "next"} {
		must(t, os.RemoveAll(filepath.Join(dir, "docs")))
		want := map[string]string{}
		for i := range 2000 {
			source := fmt.Sprintf("docs/%d/%d.md", i%40, i)
			write(t, dir, source, branch)
			want[source] = branch
			if len(m.due) > 0 {
				<-m.due
				m.update()
			}
		}
		m.await(want)
	}
}

// quietMirror returns a mirror whose listing of sub/ the watcher vouches for.
func quietMirror(t *testing.T) (dir string, m *mirror, events *fsnotify.Watcher) {
	if runtime.GOOS == "windows" {
		t.Skip("Windows polls")
	}
	dir = tree(t, "sub/a.md")
	time.Sleep(2 * fineTick)
	m = follow(t, open(t, dir, Options{}), watchBudget())
	m.await(map[string]string{"sub/a.md": "sub/a.md"})
	return dir, m, m.folder.watcher.events
}

// A write through a hard link elsewhere sends the corpus no event.
func silentEdit(t *testing.T, dir string) {
	if runtime.GOOS != "linux" {
		t.Skip("kqueue reports it")
	}
	must(t, os.Link(filepath.Join(dir, "sub/a.md"), dir+".md"))
	must(t, os.WriteFile(dir+".md", []byte("silent"), 0o644))
}

func TestChangeWithNoEvent(t *testing.T) {
	t.Run("overflow", func(t *testing.T) {
		dir, m, events := quietMirror(t)
		silentEdit(t, dir)
		if m.update(); m.texts["sub/a.md"] == "silent" {
			t.Error("Rescan listed a folder that had no event")
		}
		events.Errors <- fsnotify.ErrEventOverflow
		m.await(map[string]string{"sub/a.md": "silent"})
	})
	t.Run("patrol", func(t *testing.T) {
		dir, m, _ := quietMirror(t)
		silentEdit(t, dir)
		w := m.folder.watcher
		w.mu.Lock()
		w.interval = 0
		w.mu.Unlock()
		m.await(map[string]string{"sub/a.md": "silent"})
	})
	t.Run("Scan", func(t *testing.T) {
		dir, m, _ := quietMirror(t)
		silentEdit(t, dir)
		if l, _ := m.folder.Scan(t.Context()); l.Files[0].Size != int64(len("silent")) {
			t.Errorf("Scan trusted the watcher: %+v", l.Files)
		}
	})
}

func TestQuietFolderSendsNoSignal(t *testing.T) {
	_, m, _ := quietMirror(t)
	m.update()
	select {
	case <-m.due:
		t.Error("scanning and reading set off the watcher")
	case <-time.After(2 * tick):
	}
}

// BenchmarkEditToListing times a save until a listing shows it.
func BenchmarkEditToListing(b *testing.B) {
	dir := b.TempDir()
	for i := range 30_000 {
		write(b, dir, fmt.Sprintf("part-%d/note-%d.md", i/50, i), "")
	}
	f := open(b, dir, Options{})
	m := follow(b, f, watchBudget())
	text := ""
	edit := func() {
		text += "x"
		write(b, dir, "a.md", text)
		for range m.due {
			l, err := f.Rescan(b.Context())
			must(b, err)
			if l.Files[0].Size == int64(len(text)) && len(m.due) == 0 {
				return
			}
		}
	}
	edit()
	for b.Loop() {
		edit()
	}
}
