//go:build unix

package main

import (
	"fmt"
	"os"
	"reflect"
	"syscall"
	"testing"

	"github.com/sluice/sluice/client"
	"github.com/sluice/sluice/retrieval"
)

func TestServeStopsCleanly(t *testing.T) {
	t.Parallel()
	m := newMachine(t, t.TempDir())
	for _, signal := range []os.Signal{syscall.SIGINT, syscall.SIGTERM} {
		p, c := m.serve()
		m.finds(c, "tomatoes", "garden.md")
		m.must(p.cmd.Process.Signal(signal))
		p.ends(0, "Stopped.\n$")
		if _, err := c.Health(t.Context()); err == nil {
			t.Errorf("it still answers after %v", signal)
		}
	}
}

func TestIndexResumes(t *testing.T) {
	t.Parallel()
	cache := models(t)
	m, undisturbed := newMachine(t, cache), newMachine(t, cache)
	for i := range 900 {
		name, text := fmt.Sprintf("notes/crates/%d.md", i), fmt.Sprintf("Crate %d holds %d lanterns, and stands in the north aisle of the old warehouse.", i, i*7)
		m.write(name, text)
		undisturbed.write(name, text)
	}

	var s retrieval.Status
	for signal, status := range map[os.Signal]int{syscall.SIGINT: 130, syscall.SIGKILL: -1} {
		before := s.ChunksDone
		p := m.start("index", "notes")
		p.says(`Embedding passages: `)
		m.must(p.cmd.Process.Signal(signal))
		p.ends(status)

		m.start("search", "--config", m.withoutModels(), "--corpus", "notes", "crate 417").ends(0, ` 1\. crates/417\.md`)
		m.decode(&s, "status", "--config", m.withoutModels())
		t.Logf("after %v: %d then %d of %d", signal, before, s.ChunksDone, s.ChunksTotal)
	}

	var got, want client.SearchResponse
	m.start("index", "notes").ends(0, "Indexed 903 files")
	undisturbed.start("index", "notes").ends(0)
	m.decode(&s, "status")
	if !s.Ready || s.ChunksDone != s.ChunksTotal {
		t.Errorf("after resuming: %+v", s)
	}
	m.decode(&got, "search", "Where are the lamps stored?")
	undisturbed.decode(&want, "search", "Where are the lamps stored?")
	if !reflect.DeepEqual(got, want) {
		t.Errorf("a resumed index finds\n%+v\nand a new one\n%+v", got, want)
	}
}

// withoutModels returns a config under which a command adds no vectors.
func (m *machine) withoutModels() string {
	m.write("bare.yaml", "models: {dir: nowhere}")
	return "bare.yaml"
}
