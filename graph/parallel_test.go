package graph_test

import (
	"context"
	"errors"
	"reflect"
	"runtime"
	"strings"
	"testing"

	"github.com/sluice/sluice/graph"
)

type branch = graph.Branch[state, string]

func concat(_ context.Context, s *state, _ *graph.Step, results []string) error {
	s.Text = strings.Join(results, "+")
	return nil
}

func TestBranchesRunTogetherAndJoinInOrder(t *testing.T) {
	meet := make(chan struct{})
	g := handled(t, graph.Parallel("p", concat,
		branch{Name: "slow", Effects: []graph.Effect{graph.Model}, Run: func(context.Context, state, *graph.Step) (string, error) {
			<-meet
			return "slow", nil
		}},
		branch{Name: "quick", Run: func(context.Context, state, *graph.Step) (string, error) {
			defer close(meet)
			return "quick", nil
		}}))
	if r, err := g.Run(t.Context(), state{}, graph.Input{}); err != nil || r.State.Text != "slow+quick" {
		t.Errorf("got %+v, %v", r, err)
	}
	model := []graph.Effect{graph.Model}
	want := graph.NodeInfo{Name: "p", Effects: model, Arms: []graph.Arm{{Name: "p/slow", Effects: model}, {Name: "p/quick"}}}
	if got := g.Topology().Nodes[0]; !reflect.DeepEqual(got, want) {
		t.Errorf("the topology has %+v", got)
	}
}

func TestFailedBranchCancelsTheRestAndSkipsTheJoin(t *testing.T) {
	for want, bad := range map[string]func() error{
		"boom":                 func() error { return errBoom },
		"panic: oh":            func() error { panic("oh") },
		"its goroutine exited": func() error { runtime.Goexit(); return nil },
	} {
		returned := false
		r, err := alone(t, graph.Parallel("p", concat,
			branch{Name: "waits", Run: func(ctx context.Context, _ state, _ *graph.Step) (string, error) {
				<-ctx.Done()
				returned = true
				return "", ctx.Err()
			}},
			branch{Name: "bad", Run: func(context.Context, state, *graph.Step) (string, error) { return "", bad() }}))
		if err == nil || err.Error() != `node "p": branch "bad": `+want || !returned || r.State.Text != "" {
			t.Errorf("got %+v, %v", r, err)
		}
	}
}

func TestBranchesAndJoinHaveOnlyTheirOwnDeclarations(t *testing.T) {
	nothing := func(*graph.Step) {}
	use := func(e graph.Effect) func(*graph.Step) { return func(s *graph.Step) { _, _ = s.Use(e) } }
	set := func(s *graph.Step) { s.Set("x", true) }
	for name, tc := range map[string]struct {
		arm, join func(*graph.Step)
		want      error
	}{
		"each its own":         {use(graph.Egress), func(s *graph.Step) { use(graph.Write)(s); set(s) }, nil},
		"branch takes join's":  {use(graph.Write), nothing, graph.ErrUndeclared},
		"join takes branch's":  {nothing, use(graph.Egress), graph.ErrUndeclared},
		"branch sets the fact": {set, nothing, graph.ErrUndeclared},
	} {
		n := graph.Parallel("p", func(_ context.Context, _ *state, s *graph.Step, _ []string) error { tc.join(s); return nil },
			branch{Name: "b", Effects: []graph.Effect{graph.Egress}, Run: func(_ context.Context, _ state, s *graph.Step) (string, error) {
				tc.arm(s)
				return "", nil
			}})
		n.Sets, n.Effects = []graph.Fact{"x"}, []graph.Effect{graph.Write}
		if _, err := alone(t, n); !errors.Is(err, tc.want) {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

func TestBranchThatSentIsNotRetried(t *testing.T) {
	sends := 0
	n := graph.Parallel("p", concat, branch{Name: "b", Effects: []graph.Effect{graph.Egress}, Run: func(_ context.Context, _ state, s *graph.Step) (string, error) {
		if _, err := s.Use(graph.Egress); err == nil {
			sends++
		}
		return "", errBoom
	}})
	n.Retries = 2
	if _, err := alone(t, n); !errors.Is(err, errBoom) || sends != 1 {
		t.Errorf("%d sends, %v", sends, err)
	}
}

func echo(text string) func(context.Context, state, *graph.Step) (string, error) {
	return func(context.Context, state, *graph.Step) (string, error) { return text, nil }
}
