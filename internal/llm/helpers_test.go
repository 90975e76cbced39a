package llm_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/sluice/sluice/graph"
	"github.com/sluice/sluice/internal/config"
	"github.com/sluice/sluice/internal/llm"
	"github.com/sluice/sluice/internal/llm/llmtest"
)

// secret is in every prompt, and must be in no error.
const secret = "heliotrope"

var kinds = map[string]func(testing.TB) *llmtest.Server{"ollama": llmtest.Ollama, "openai": llmtest.OpenAI, "llama": llmtest.Llama}

func eachKind(t *testing.T, test func(*testing.T, *llmtest.Server)) {
	t.Parallel()
	for name, start := range kinds {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, start(t))
		})
	}
}

func open(t testing.TB, c config.LocalLLM) *llm.Client {
	client := llm.New(c)
	t.Cleanup(func() { client.Close() })
	return client
}

// withCapability runs do in a node that declares the model effect.
func withCapability(do func(graph.Capability)) {
	g, err := graph.Compile(graph.Spec[int]{
		Nodes: []graph.Node[int]{{Name: "ask", Effects: []graph.Effect{graph.Model}, Run: func(_ context.Context, _ *int, step *graph.Step) error {
			can, err := step.Use(graph.Model)
			do(can)
			return err
		}}},
		Edges: []graph.Edge{{From: graph.Start, To: "ask"}, {From: "ask", To: graph.End}},
	})
	if err == nil {
		_, err = g.Run(context.Background(), 0, graph.Input{})
	}
	if err != nil {
		panic(err)
	}
}

// passages is a prompt whose parts are each the same text.
func passages(parts int, text string) llm.Prompt {
	return llm.Prompt{Parts: parts, Build: func(n int) ([]llm.Message, error) {
		return []llm.Message{{Role: llm.System, Content: secret}, {Role: llm.User, Content: strings.Repeat(text, n)}}, nil
	}}
}

var question = passages(1, "Why?")

type result struct {
	llm.Reply
	text string
	err  error
}

func chat(ctx context.Context, c *llm.Client, p llm.Prompt) (r result) {
	withCapability(func(can graph.Capability) {
		r.Reply, r.err = c.Chat(ctx, can, p, func(text string) error {
			r.text += text
			return nil
		})
	})
	return r
}

func (r result) says(t *testing.T, text string) {
	t.Helper()
	if r.err != nil || r.text != text {
		t.Fatalf("got %q, %v; want %q", r.text, r.err, text)
	}
}

func (r result) fails(t *testing.T, code, words string) {
	t.Helper()
	e, ok := errors.AsType[*llm.Error](r.err)
	if !ok || e.Code != code || !strings.Contains(e.Error(), words) || e.Fix == "" || strings.ContainsAny(e.Fix, "$") {
		t.Fatalf("got %q, %v; want %s with %q", r.text, r.err, code, words)
	}
	if strings.Contains(e.Error(), secret) {
		t.Fatalf("the error repeats the prompt: %v", e)
	}
}

// body is a handler that always sends the same text.
func body(format string, args ...any) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) { fmt.Fprintf(w, format, args...) }
}

// silence is a handler that waits for the client to leave.
func silence(_ http.ResponseWriter, r *http.Request) {
	_, _ = io.Copy(io.Discard, r.Body)
	<-r.Context().Done()
}

func hits(s *llmtest.Server, path string) int {
	return len(slices.DeleteFunc(s.Paths(), func(p string) bool { return p != path }))
}

func lastRequest(s *llmtest.Server) llmtest.Request {
	all := s.Requests()
	return all[len(all)-1]
}

func unasked(t *testing.T, s *llmtest.Server) {
	t.Helper()
	if sent := s.Requests(); len(sent) > 0 {
		t.Fatalf("text was sent: %s", sent[0].Body)
	}
}
