package graph_test

import (
	"context"
	"errors"
	"strings"
	"testing"

	"github.com/sluice/sluice/graph"
)

type state struct {
	Text  string
	Count int
}

type (
	node = graph.Node[state]
	spec = graph.Spec[state]
	work = func(context.Context, *state, *graph.Step) error
)

var errBoom = errors.New("boom")

func fail(context.Context, *state, *graph.Step) error { return errBoom }

func count(_ context.Context, s *state, _ *graph.Step) error {
	s.Count++
	return nil
}

// uses takes a capability, and counts it.
func uses(e graph.Effect) work {
	return func(_ context.Context, s *state, step *graph.Step) error {
		_, err := step.Use(e)
		if err == nil {
			s.Count++
		}
		return err
	}
}

// chain joins Start to End through the names.
func chain(names ...string) (edges []graph.Edge) {
	from := graph.Start
	for _, to := range append(names, graph.End) {
		edges, from = append(edges, graph.Edge{From: from, To: to}), to
	}
	return edges
}

func compile[S any](t testing.TB, s graph.Spec[S]) *graph.Graph[S] {
	t.Helper()
	g, err := graph.Compile(s)
	if err != nil {
		t.Fatal(err)
	}
	return g
}

// handled puts n alone between Start and End, with a failure edge to "handler".
func handled(t *testing.T, n node) *graph.Graph[state] {
	t.Helper()
	return compile(t, spec{
		Nodes: []node{n, {Name: "handler"}},
		Edges: append(chain(n.Name), graph.Edge{From: n.Name, To: "handler", Failure: true}, graph.Edge{From: "handler", To: graph.End}),
	})
}

// alone runs n by itself.
func alone(t *testing.T, n node) (graph.Result[state], error) {
	t.Helper()
	return compile(t, spec{Nodes: []node{n}, Edges: chain(n.Name)}).Run(t.Context(), state{}, graph.Input{})
}

func wantPath(t *testing.T, got []string, want string) {
	t.Helper()
	if strings.Join(got, " ") != want {
		t.Errorf("the path is %q, want %q", got, want)
	}
}

func wantErr(t *testing.T, got, want error) {
	t.Helper()
	if !errors.Is(got, want) {
		t.Errorf("the error is %v, want %v", got, want)
	}
}
