package main

import (
	"errors"
	"os"
	"strings"
	"testing"

	"github.com/sluice/sluice/client"
)

func TestServeFollowsTheFolder(t *testing.T) {
	t.Parallel()
	m := newMachine(t, t.TempDir())
	p, c := m.serve()
	p.says("Indexed 3 files")
	m.finds(c, "tomatoes", "garden.md")

	m.write("draft", "Rhubarb is picked in spring.")
	m.must(os.Rename(m.path("draft"), m.path("notes/garden.md"))) // as editors save
	m.finds(c, "rhubarb", "garden.md")
	m.finds(c, "tomatoes", "")

	m.must(os.Rename(m.path("notes/garden.md"), m.path("notes/ops/plot.md")))
	m.finds(c, "rhubarb", "ops/plot.md")

	// Another command shares the server's index, and its corpus.
	m.start("ask", "When is rhubarb picked?").ends(0, `ops/plot\.md:1`)

	m.must(os.Remove(m.path("notes/ops/plot.md")))
	m.finds(c, "rhubarb", "")
}

func TestServeWaitsForAnEmptyFolderToFill(t *testing.T) {
	t.Parallel()
	m := newMachine(t, t.TempDir())
	m.must(os.RemoveAll(m.path("notes")))
	m.start("serve", "--corpus", "notes", "--port", "0").ends(2, "notes")

	m.must(os.Mkdir(m.path("notes"), 0o700))
	p, c := m.serve()
	p.says("Note: .*notes")
	m.write("notes/first.md", "Rhubarb is picked in spring.")
	if !eventually(func() bool {
		reply, err := c.Search(t.Context(), client.SearchRequest{Query: "rhubarb"})
		return err == nil && len(reply.Chunks) == 1
	}) {
		t.Error("the first file was never found")
	}
}

func TestServeNeedsItsKeyAndItsPort(t *testing.T) {
	t.Parallel()
	m := newMachine(t, t.TempDir())
	m.env = append(m.env, "SLUICE_API_KEY=opensesame")
	p := m.start("serve", "--corpus", "notes", "--port", "0")
	port := p.says(`127\.0\.0\.1:(\d+)\n`)
	p.says("The API key is SLUICE_API_KEY")
	for key, refused := range map[string]bool{"opensesame": false, "wrong": true, "": true} {
		c, err := client.New("http://127.0.0.1:"+port, key)
		m.must(err)
		_, err = c.Query(t.Context(), client.QueryRequest{SearchRequest: client.SearchRequest{Query: "tomatoes"}})
		if e, ok := errors.AsType[*client.Error](err); refused != (ok && e.Code == client.CodeAuthRequired) || !refused && err != nil {
			t.Errorf("key %q: %v", key, err)
		}
	}
	if strings.Contains(p.output(), "opensesame") {
		t.Errorf("the key was printed:\n%s", p.output())
	}

	m.start("serve", "--corpus", "notes", "--port", port).ends(2, "port "+port+" is already in use.*--port")
}

func TestManyCommandsShareAFirstRun(t *testing.T) {
	t.Parallel()
	m := newMachine(t, t.TempDir())
	m.write("other/soup.md", "Roast the tomatoes for the soup.")
	wants := map[*process]string{}
	wave := func() {
		wants[m.start("ask", "--corpus", "notes", "When is the apple tree pruned?")] = `garden\.md:4`
		wants[m.start("index", "notes")] = "Indexed 3 files"
		wants[m.start("search", "--corpus", "other", "tomatoes")] = `soup\.md`
		wants[m.start("status", "--corpus", "notes")] = "3 files"
	}
	wave()
	wave()
	first, _ := m.serve()
	_, c := m.serve()
	wave()
	for p, want := range wants {
		p.ends(0, want)
	}

	// Whichever process owned the index, the server that is left follows the folder.
	m.must(first.cmd.Process.Kill())
	m.write("notes/new.md", "Rhubarb is picked in spring.")
	m.finds(c, "rhubarb", "new.md")
}
