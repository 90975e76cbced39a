package main

import (
	"fmt"
	"strings"
	"testing"

	"github.com/sluice/sluice/internal/llm/llmtest"
)

func TestAModelGetsTheApprovedSoulAndFacts(t *testing.T) {
	t.Parallel()
	server, m := llmtest.Ollama(t), newMachine(t, t.TempDir())
	c := server.Config()
	m.write("home/config.yaml", fmt.Sprintf("corpus: {path: ../notes}\nmemory: {enabled: true}\n"+
		"models: {local_llm: {provider: %s, base_url: %q, model: %q}}", c.Provider, c.BaseURL, c.Model))
	m.write("mine.md", "You are a terse librarian.")
	for _, args := range [][]string{
		{"soul", "propose", "mine.md", "-m", "why"}, {"soul", "apply", "1"},
		{"memory", "add", "The spare key is with Priya.", "-m", "why"}, {"memory", "apply", "1"},
		{"memory", "add", "The spare key is unapproved.", "-m", "why"},
	} {
		m.start(args...).ends(0)
	}
	m.write("home/soul.md", "You are unapproved.")

	server.Say("The spare key is with Priya [1]. The spare key is with Marek [1].")
	shown := m.start("ask", "Where is the spare key?").ends(0, `^The spare key is with Priya\. \[1\]\n\n\[1\] memory:fact:1\n`)
	messages := server.Requests()[0].Messages
	if prompt := fmt.Sprint(messages); strings.Contains(shown, "Marek") || strings.Contains(prompt, "unapproved") ||
		!strings.Contains(messages[0].Content, "terse librarian") || !strings.Contains(prompt, "with Priya") {
		t.Errorf("the prompt is %s\nand the answer %s", prompt, shown)
	}
}
