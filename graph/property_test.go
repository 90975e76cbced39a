package graph_test

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"maps"
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/sluice/sluice/graph"
)

func TestMain(m *testing.M) {
	_ = flag.Set("rapid.seed", "1") // the command line can still override it
	os.Exit(m.Run())
}

var (
	facts  = []graph.Fact{"a", "b", "c", "d"}
	guards = rapid.SliceOfN(rapid.SampledFrom([]graph.Fact{"a", "b", "c", "d", "!a", "!b", "!c", "!d"}), 0, 3)
)

func holds(g graph.Guard, values graph.Facts) bool {
	return !slices.ContainsFunc(g, func(f graph.Fact) bool { name, want := f.Split(); return values[name] != want })
}

func TestRouteChecksAgreeWithBruteForce(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		for range 20 {
			s := spec{Inputs: facts}
			for i, guard := range rapid.SliceOfN(guards, 1, 12).Draw(t, "guards") {
				name := fmt.Sprint(i)
				s.Nodes = append(s.Nodes, node{Name: name})
				s.Edges = append(s.Edges, graph.Edge{From: graph.Start, To: name, When: guard, Max: rapid.IntRange(0, 3).Draw(t, "max") / 3}, graph.Edge{From: name, To: graph.End})
			}
			taken, sticks := map[string]bool{}, false
			for bits := range 1 << len(facts) {
				values, covered := graph.Facts{}, false
				for i, f := range facts {
					values[f] = bits>>i&1 == 1
				}
				for _, e := range s.Edges {
					if e.From == graph.Start && !covered && holds(e.When, values) {
						taken[e.To], covered = true, e.Max == 0
					}
				}
				sticks = sticks || !covered
			}
			_, err := graph.Compile(s)
			report := fmt.Sprint(err)
			if strings.Contains(report, "can stick") != sticks {
				t.Fatalf("sticks: %v, but got %v", sticks, err)
			}
			for _, n := range s.Nodes {
				if strings.Contains(report, fmt.Sprintf("to %q can never", n.Name)) == taken[n.Name] {
					t.Fatalf("%s is taken: %v, but got %v", n.Name, taken[n.Name], err)
				}
			}
		}
	})
}

// A script says how each node behaves, and what each resume answers.
type script struct {
	sets  map[string]graph.Facts
	fails map[string]bool
}

// randomSpec draws a valid graph, often larger than one of eino's.
func randomSpec(t *rapid.T) (spec, script) {
	size := rapid.SampledFrom([]int{1, 3, 10, 47, 48, 49, 120}).Draw(t, "size")
	name := func(i int) string {
		if i >= size {
			return graph.End
		}
		return fmt.Sprint(i)
	}
	rarely := func() bool { return rapid.IntRange(0, 9).Draw(t, "rarely") == 5 }
	s := spec{Inputs: facts, Last: "last", Nodes: named("last"), Edges: table("^>0"), Checkpoints: inMemory()}
	s.Checkpoints.History = rapid.Bool().Draw(t, "history")
	plan := script{map[string]graph.Facts{}, map[string]bool{}}
	for i := range size {
		n, f := node{Name: name(i)}, rapid.SampledFrom(facts).Draw(t, "fact")
		plan.sets[n.Name], plan.fails[n.Name] = graph.Facts{f: rapid.Bool().Draw(t, "value")}, rarely()
		if n.Pause = rarely(); n.Pause {
			n.Answers = []graph.Fact{f}
		} else {
			n.Sets = []graph.Fact{f}
		}
		n.Run = func(_ context.Context, _ *state, step *graph.Step) error {
			for _, f := range n.Sets {
				step.Set(f, plan.sets[n.Name][f])
			}
			if plan.fails[n.Name] {
				return errBoom
			}
			return nil
		}
		s.Nodes = append(s.Nodes, n)
		guard := graph.When(f)
		if rarely() {
			guard = graph.When(graph.Not(f))
		}
		s.Edges = append(s.Edges,
			graph.Edge{From: n.Name, To: name(rapid.IntRange(0, size).Draw(t, "jump")), When: guard, Max: rapid.IntRange(1, 2).Draw(t, "max")},
			graph.Edge{From: n.Name, To: name(i + 1)})
		if !rarely() {
			s.Edges = append(s.Edges, graph.Edge{From: n.Name, To: name(rapid.IntRange(i+1, size).Draw(t, "handler")), Failure: true})
		}
	}
	return s, plan
}

// interpret follows the rules in the comment on Topology, with no engine.
func interpret(t graph.Topology, plan script) (path []string, edges []int, failed bool) {
	values, uses := graph.Facts{}, map[int]int{}
	for at := graph.Start; at != graph.End; {
		if at != graph.Start {
			path = append(path, at)
		}
		if !plan.fails[at] {
			maps.Copy(values, plan.sets[at])
		}
		next := ""
		for i, e := range t.Edges {
			if e.From == at && e.Failure == plan.fails[at] && holds(e.When, values) && (e.Max == 0 || uses[i] < e.Max) {
				uses[i]++
				next, edges = e.To, append(edges, i)
				break
			}
		}
		if next == "" {
			next, failed = t.Last, true
		}
		at = next
	}
	return path, edges, failed
}

func TestRunsFollowTheTopology(t *testing.T) {
	rapid.Check(t, func(rt *rapid.T) {
		s, plan := randomSpec(rt)
		g, err := graph.Compile(s)
		if err != nil {
			rt.Fatal(err)
		}
		path, edges, failed := interpret(g.Topology(), plan)
		var routed []int
		listen := func(e graph.Event) {
			if e.Kind == graph.Routed {
				routed = append(routed, e.Edge)
			}
		}
		finish := func(r graph.Result[state], err error) graph.Result[state] {
			for r.Paused {
				routed = routed[:len(routed)-1] // Last's edge
				r, err = g.Resume(t.Context(), r.Checkpoint, graph.Input{Facts: plan.sets[r.Path[len(r.Path)-2]], Events: listen})
			}
			if !reflect.DeepEqual(r.Path, path) || (err != nil) != failed {
				rt.Fatalf("got %q and %v, want %q and failure %v", r.Path, err, path, failed)
			}
			return r
		}
		r := finish(g.Run(t.Context(), state{}, graph.Input{Events: listen}))
		if !reflect.DeepEqual(routed, edges) {
			rt.Fatalf("took the edges %v, want %v", routed, edges)
		}
		if !s.Checkpoints.History {
			return
		}
		history, err := g.History(t.Context(), r.Checkpoint)
		if err != nil {
			rt.Fatal(err)
		}
		i := rapid.IntRange(0, len(history)-1).Draw(rt, "fork")
		resumedSince := slices.ContainsFunc(history[i:], func(c graph.Checkpoint[state]) bool { return c.Next == "" })
		fork, err := g.Fork(t.Context(), history[i].ID, history[i].State, graph.Input{Events: listen})
		if errors.Is(err, graph.ErrResumed) != resumedSince {
			rt.Fatalf("resumed since: %v, but got %v", resumedSince, err)
		} else if !resumedSince {
			finish(fork, err)
		}
	})
}
