package main

import (
	"net/http"
	"net/http/httptest"
	"os"
	"path"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/sluice/sluice/client"
	"github.com/sluice/sluice/internal/hub"
	"github.com/sluice/sluice/internal/testenv"
)

// mirror gives the machine a model hub of its own, and counts the requests to it.
func (m *machine) mirror(serve http.HandlerFunc) (*httptest.Server, *atomic.Int64) {
	var requests atomic.Int64
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		requests.Add(1)
		serve(w, r)
	}))
	m.Cleanup(server.Close)
	m.env = append(m.env, "HF_HUB_OFFLINE=", "HF_ENDPOINT="+server.URL)
	return server, &requests
}

func TestTheFirstRunFetchesTheModelsOnce(t *testing.T) {
	t.Parallel()
	embedder, reranker := testenv.Model(t, hub.Embedder), testenv.Model(t, hub.Reranker)
	m := newMachine(t, t.TempDir())
	server, requests := m.mirror(func(w http.ResponseWriter, r *http.Request) {
		time.Sleep(100 * time.Millisecond) // a download that takes no time needs no progress
		dir := embedder
		if strings.Contains(r.URL.Path, hub.Reranker.Repo) {
			dir = reranker
		}
		http.ServeFile(w, r, filepath.Join(dir, path.Base(r.URL.Path)))
	})
	first := m.start("ask", "--corpus", "notes", "How long are copies kept?").ends(0, `ninety days\. \[1\]`,
		`Fetching the model .*`+hub.Embedder.Name()+` \(91 MB, once\) from `+server.URL,
		`Fetching the model .*`+hub.Reranker.Name())
	fetched := requests.Load()
	second := m.start("ask", "How long are copies kept?").ends(0, `^Copies are kept`)
	if strings.Contains(first, "Note:") || !strings.HasSuffix(first, second) || requests.Load() != fetched {
		t.Errorf("%d requests for\n%s\nand %d for\n%s", fetched, first, requests.Load()-fetched, second)
	}
}

func TestAnUnreachableHubLeavesKeywordSearch(t *testing.T) {
	t.Parallel()
	m := newMachine(t, t.TempDir())
	server, _ := m.mirror(http.NotFound)
	server.Close()
	m.start("ask", "--corpus", "notes", "How long are copies kept?").ends(0, "ninety days", "Note: .*(?i:keyword)")
}

func TestAFolderOfModelsNeedsNoNetwork(t *testing.T) {
	t.Parallel()
	m := newMachine(t, t.TempDir())
	for _, model := range []hub.Model{hub.Embedder, hub.Reranker} {
		from, to := testenv.Model(t, model), m.path("usb/"+model.Name())
		m.must(os.MkdirAll(to, 0o700))
		for _, name := range []string{"config.json", "tokenizer.json", "model.safetensors"} {
			data, err := os.ReadFile(filepath.Join(from, name))
			m.must(err)
			m.must(os.WriteFile(filepath.Join(to, name), data, 0o600))
		}
	}
	_, requests := m.mirror(http.NotFound)
	m.write("home/config.yaml", "models:\n  dir: ../usb\n")

	var reply client.QueryResponse
	m.decode(&reply, "ask", "--corpus", "notes", "How long are copies kept?")
	if !reply.Grounded || reply.RetrievalMode != client.Hybrid || len(reply.Notices) > 0 || requests.Load() > 0 {
		t.Errorf("after %d requests: %+v", requests.Load(), reply)
	}
}
