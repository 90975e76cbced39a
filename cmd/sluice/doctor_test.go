package main

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/sluice/sluice/internal/llm/llmtest"
)

func TestDoctorDownloadsNothing(t *testing.T) {
	t.Parallel()
	m := newMachine(t, t.TempDir())
	_, requests := m.mirror(http.NotFound)
	m.start("doctor", "--corpus", "notes").ends(0, `warning +embedder\n.*not downloaded yet`, "No faults")
	if n := requests.Load(); n > 0 {
		t.Errorf("%d requests to the hub", n)
	}
}

func TestDoctorAsksTheModelServers(t *testing.T) {
	t.Parallel()
	m := newMachine(t, models(t))
	ollama, other := llmtest.Ollama(t), llmtest.OpenAI(t)
	configure := func(format string, args ...any) {
		m.write("home/config.yaml", "models: {local_llm: {"+fmt.Sprintf(format, args...)+"}}\n")
	}

	configure("provider: auto, base_url: %q, fallback: {enabled: true, base_url: %q}", ollama.URL, other.URL)
	m.start("doctor").ends(0, `ok +embedder\n.*matches`, `ok +local_llm\n +fake:latest at .*8,192 tokens`,
		`warning +local_llm_fallback\n.*\n +Fix: .*models\.local_llm\.fallback\.context_tokens`)

	configure("provider: auto, base_url: %q", other.URL)
	m.start("doctor").ends(0, `warning +local_llm\n.*is not Ollama\. Answers are quoted`)

	configure("provider: ollama, base_url: %q, model: absent", ollama.URL)
	m.start("doctor").ends(1, `fault +local_llm\n.*no model "absent"\.\n +Fix: .*ollama pull`, `1 fault\.`)

	configure("provider: ollama, base_url: %q, model: 'big:120b-cloud'", ollama.URL)
	m.start("doctor", "--json").ends(1, `"name":"local_llm","status":"fault","detail":"[^}]*to a cloud`)

	if sent := slices.Concat(ollama.Requests(), other.Requests()); len(sent) > 0 {
		t.Errorf("doctor sent a chat: %v", sent)
	}
}

func TestDoctorNamesAFileOutOfReach(t *testing.T) {
	if os.Geteuid() == 0 {
		t.Skip("root may use any file")
	}
	home := t.TempDir()
	for _, name := range []string{"audit.db", "config.yaml"} { // only the first is ever written
		if err := os.WriteFile(filepath.Join(home, name), nil, 0o400); err != nil {
			t.Fatal(err)
		}
	}
	if found := checkAccess(home); len(found) != 1 || !strings.Contains(found[0].Detail, "audit.db. Running") {
		t.Errorf("it finds %+v", found)
	}
}
