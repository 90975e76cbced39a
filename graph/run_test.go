package graph_test

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"runtime"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/sluice/sluice/graph"
)

func TestLastEndsEveryRun(t *testing.T) {
	type key struct{}
	for _, tc := range []struct {
		name          string
		node          node
		facts         graph.Facts
		before        bool // cancel before the run
		path, failure string
	}{
		{name: "success", path: "a b last"},
		{name: "error", node: node{Run: fail}, path: "a last", failure: `node "a": boom`},
		{name: "panic", node: node{Run: func(context.Context, *state, *graph.Step) error { panic("oh") }}, path: "a last", failure: `node "a": panic: oh`},
		{name: "timeout", node: node{Timeout: time.Millisecond, Run: func(ctx context.Context, _ *state, _ *graph.Step) error {
			<-ctx.Done()
			return nil
		}}, path: "a last", failure: `node "a": context deadline exceeded`},
		{name: "cancelled within", node: node{Run: func(ctx context.Context, _ *state, _ *graph.Step) error {
			ctx.Value(key{}).(context.CancelFunc)()
			return nil
		}}, path: "a last", failure: `node "a": context canceled`},
		{name: "cancelled before", before: true, path: "last", failure: "context canceled"},
		{name: "undeclared input", facts: graph.Facts{"x": true}, path: "last", failure: `the caller set the fact "x", which is not declared in Inputs`},
		{name: "pause", node: node{Pause: true}, path: "a last"},
	} {
		t.Run(tc.name, func(t *testing.T) {
			runs := 0
			var seen error
			tc.node.Name = "a"
			g := compile(t, spec{Edges: chain("a", "b"), Last: "last", Checkpoints: inMemory(), Nodes: []node{
				tc.node, {Name: "b"},
				{Name: "last", Run: func(ctx context.Context, _ *state, step *graph.Step) error {
					runs++
					seen = step.Failure()
					wantPath(t, step.Path(), tc.path)
					if ctx.Err() != nil || ctx.Value(key{}) == nil || step.Paused() != tc.node.Pause {
						t.Errorf("Last saw error %v, value %v, paused %v", ctx.Err(), ctx.Value(key{}), step.Paused())
					}
					return nil
				}},
			}})
			ctx, cancel := context.WithCancel(t.Context())
			defer cancel()
			if tc.before {
				cancel()
			}
			r, err := g.Run(context.WithValue(ctx, key{}, cancel), state{}, graph.Input{Facts: tc.facts})
			wantPath(t, r.Path, tc.path)
			wantErr(t, err, seen)
			if runs != 1 || (err == nil) != (tc.failure == "") || err != nil && err.Error() != tc.failure {
				t.Errorf("Last ran %d times, and the run returned %v", runs, err)
			}
		})
	}
}

func TestLastRunsWhenTheGoroutineExits(t *testing.T) {
	var seen error
	g := compile(t, spec{Edges: chain("a"), Last: "last", Nodes: []node{
		{Name: "a", Run: func(context.Context, *state, *graph.Step) error { runtime.Goexit(); return nil }},
		{Name: "last", Run: func(_ context.Context, _ *state, step *graph.Step) error { seen = step.Failure(); return nil }},
	}})
	var wg sync.WaitGroup
	wg.Go(func() { _, _ = g.Run(t.Context(), state{}, graph.Input{}) })
	if wg.Wait(); seen == nil {
		t.Error("Last saw no failure")
	}
}

func TestFailureOfLastFailsTheRun(t *testing.T) {
	errLog := errors.New("the log is full")
	last := node{Name: "last", Run: func(context.Context, *state, *graph.Step) error { return errLog }}
	for _, a := range []node{{Name: "a"}, {Name: "a", Run: fail}, {Name: "a", Pause: true}} {
		r, err := compile(t, spec{Nodes: []node{a, last}, Edges: chain("a"), Last: "last", Checkpoints: inMemory()}).Run(t.Context(), state{}, graph.Input{})
		wantErr(t, err, errLog)
		wantPath(t, r.Path, "a last")
		if errors.Is(err, errBoom) != (a.Run != nil) || r.Paused || r.Checkpoint != "" {
			t.Errorf("got %+v, %v", r, err)
		}
	}
}

func TestFailureEdge(t *testing.T) {
	var seen []error
	note := func(_ context.Context, _ *state, step *graph.Step) error {
		seen = append(seen, step.Failure())
		return nil
	}
	g := compile(t, spec{
		Nodes: []node{
			{Name: "a", Sets: []graph.Fact{"x"}, Run: func(_ context.Context, s *state, step *graph.Step) error {
				s.Text = "half"
				if step.Set("x", true); !step.Is("x") || step.Is(graph.Not("x")) {
					t.Error("a node does not see its own change")
				}
				return errBoom
			}},
			{Name: "router"}, {Name: "handler", Run: note}, {Name: "after", Run: note},
		},
		Edges: append(chain("a"), graph.Edge{From: "a", To: "router", Failure: true},
			graph.Edge{From: "router", To: "handler"}, graph.Edge{From: "handler", To: "after"}, graph.Edge{From: "after", To: graph.End}),
	})
	r, err := g.Run(t.Context(), state{}, graph.Input{})
	wantErr(t, err, nil)
	wantPath(t, r.Path, "a router handler after")
	wantErr(t, seen[0], errBoom)
	wantErr(t, seen[1], nil)
	if r.Facts["x"] || r.State.Text != "half" {
		t.Errorf("a failure keeps the state and drops the facts, but got %+v", r)
	}
}

func TestBreachStopsTheRun(t *testing.T) {
	for name, breach := range map[string]func(*graph.Step){
		"fact":         func(s *graph.Step) { s.Set("other", true) },
		"fact cleared": func(s *graph.Step) { s.Set("other", false) },
		"negated fact": func(s *graph.Step) { s.Set(graph.Not("own"), true) },
		"effect":       func(s *graph.Step) { _, _ = s.Use(graph.Write) },
	} {
		t.Run(name, func(t *testing.T) {
			r, err := handled(t, node{Name: "a", Retries: 3, Sets: []graph.Fact{"own"}, Effects: []graph.Effect{graph.Model},
				Run: func(_ context.Context, s *state, step *graph.Step) error {
					s.Count++
					step.Set("own", true)
					breach(step)
					_, err := step.Use(graph.Model)
					wantErr(t, err, graph.ErrNoCapability)
					return nil
				}}).Run(t.Context(), state{}, graph.Input{})
			wantErr(t, err, graph.ErrUndeclared)
			wantPath(t, r.Path, "a")
			if len(r.Facts) > 0 || r.State.Count != 1 {
				t.Errorf("got %+v", r)
			}
		})
	}
}

func TestStepLapses(t *testing.T) {
	var kept *graph.Step
	var capability graph.Capability
	wantErr(t, capability.Check(graph.Egress), graph.ErrNoCapability)
	wantErr(t, capability.Check(""), graph.ErrNoCapability)
	g := compile(t, spec{Edges: chain("a", "b"), Nodes: []node{
		{Name: "a", Sets: []graph.Fact{"x"}, Effects: []graph.Effect{graph.Egress, graph.Model}, Run: func(_ context.Context, _ *state, step *graph.Step) (err error) {
			kept = step
			capability, err = step.Use(graph.Egress)
			wantErr(t, capability.Check(graph.Egress), nil)
			wantErr(t, capability.Check(graph.Model), graph.ErrNoCapability)
			return err
		}},
		{Name: "b", Run: func(context.Context, *state, *graph.Step) error {
			wantErr(t, capability.Check(graph.Egress), graph.ErrNoCapability)
			_, err := kept.Use(graph.Egress)
			wantErr(t, err, graph.ErrNoCapability)
			kept.Set("x", true)
			kept.Token("late")
			return nil
		}},
	}})
	r, err := g.Run(t.Context(), state{}, graph.Input{Events: func(e graph.Event) {
		if e.Kind == graph.Token {
			t.Error("a token came from a node that had returned")
		}
	}})
	if err != nil || r.Facts["x"] {
		t.Errorf("got %+v, %v", r, err)
	}
}

func TestCapabilityLapsesAtTheDeadline(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r, err := handled(t, node{Name: "a", Timeout: time.Second, Effects: []graph.Effect{graph.Write}, Run: func(_ context.Context, _ *state, step *graph.Step) error {
			capability, err := step.Use(graph.Write)
			time.Sleep(time.Minute)
			wantErr(t, capability.Check(graph.Write), context.DeadlineExceeded)
			return err
		}}).Run(t.Context(), state{}, graph.Input{})
		wantErr(t, err, nil)
		wantPath(t, r.Path, "a handler")
	})
}

func TestRetries(t *testing.T) {
	for effect, want := range map[graph.Effect]int{"": 4, graph.Model: 4, graph.Egress: 1, graph.Write: 1} {
		synctest.Test(t, func(t *testing.T) {
			attempts, began := 0, time.Now()
			r, err := alone(t, node{Name: "a", Retries: 3, Backoff: time.Second, Effects: []graph.Effect{graph.Model, graph.Egress, graph.Write},
				Run: func(_ context.Context, s *state, step *graph.Step) error {
					attempts++
					s.Text += "x"
					if effect != "" {
						_, _ = step.Use(effect)
					}
					return errBoom
				}})
			wantErr(t, err, errBoom)
			if waited := time.Since(began); attempts != want || r.State.Text != "x" || want == 4 && waited != (1+2+4)*time.Second {
				t.Errorf("with %q: %d attempts in %v, leaving %q", effect, attempts, waited, r.State.Text)
			}
		})
	}
}

func TestEachAttemptHasItsOwnTimeout(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		nap := 3 * time.Second
		_, err := alone(t, node{Name: "a", Retries: 1, Timeout: 2 * time.Second, Run: func(context.Context, *state, *graph.Step) error {
			time.Sleep(nap)
			nap = time.Second
			return nil
		}})
		wantErr(t, err, nil)
	})
}

func TestCancellationEndsBackoffAndTakesNoFailureEdge(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		began := time.Now()
		r, err := handled(t, node{Name: "a", Retries: 1, Backoff: time.Hour, Run: fail}).Run(ctx, state{}, graph.Input{})
		wantErr(t, err, context.DeadlineExceeded)
		wantErr(t, err, errBoom)
		wantPath(t, r.Path, "a")
		if waited := time.Since(began); waited != time.Second {
			t.Errorf("waited %v", waited)
		}
	})
}

func TestEvents(t *testing.T) {
	attempts := 0
	var got []string
	_, err := compile(t, spec{Edges: chain("a"), Nodes: []node{{Name: "a", Retries: 1, Run: func(_ context.Context, _ *state, step *graph.Step) error {
		step.Token("hi")
		if !strings.HasPrefix(got[len(got)-1], "token") {
			t.Error("the token was held back")
		}
		if attempts++; attempts == 1 {
			return errBoom
		}
		return nil
	}}}}).Run(t.Context(), state{}, graph.Input{Events: func(e graph.Event) {
		got = append(got, fmt.Sprintf("%s %s %s %v %d", e.Kind, e.Node, e.Text, e.Err, e.Edge))
	}})
	want := []string{
		"routed __start__  <nil> 0", "entered a  <nil> 0", "token a hi <nil> 0", "failed a  boom 0",
		"entered a  <nil> 0", "token a hi <nil> 0", "finished a  <nil> 0", "routed a  <nil> 1",
	}
	if err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestListenerThatPanicsStillLetsLastRun(t *testing.T) {
	g := compile(t, spec{Edges: chain("a"), Last: "last", Nodes: []node{{Name: "a"}, {Name: "last", Run: count}}})
	for at := range 7 { // each event of the run in turn
		left := at
		r, err := g.Run(t.Context(), state{}, graph.Input{Events: func(graph.Event) {
			if left--; left < 0 {
				panic("oh")
			}
		}})
		if _, panicked := errors.AsType[*graph.PanicError](err); !panicked || r.State.Count != 1 {
			t.Errorf("at event %d: got %+v, %v", at, r, err)
		}
	}
}

func TestGraphSharesNothingWithItsCaller(t *testing.T) {
	s := spec{
		Inputs: []graph.Fact{"in"},
		Nodes:  []node{{Name: "a", Sets: []graph.Fact{"x"}, Effects: []graph.Effect{graph.Model}, Run: uses(graph.Egress)}},
		Edges:  []graph.Edge{{From: graph.Start, To: "a", When: graph.When("in")}, {From: graph.Start, To: graph.End}, {From: "a", To: graph.End}},
	}
	g := compile(t, s)
	before, copied := fmt.Sprint(g.Topology()), g.Topology()
	s.Inputs[0], s.Nodes[0].Sets[0], s.Nodes[0].Effects[0], s.Edges[0].When[0] = "z", "z", graph.Egress, "z"
	copied.Inputs[0], copied.Nodes[0].Sets[0], copied.Nodes[0].Effects[0], copied.Edges[0].When[0] = "z", "z", graph.Egress, "z"
	_, err := g.Run(t.Context(), state{}, graph.Input{Facts: graph.Facts{"in": true}})
	wantErr(t, err, graph.ErrUndeclared)
	if after := fmt.Sprint(g.Topology()); after != before {
		t.Errorf("the topology changed from %s to %s", before, after)
	}
}

func TestConcurrentRunsKeepTheirOwnCaps(t *testing.T) {
	g := compile(t, spec{
		Nodes: []node{{Name: "start", Run: count}, {Name: "end"}}, // eino's own names
		Edges: append([]graph.Edge{{From: "start", To: "start", Max: 99}}, chain("start", "end")...),
	})
	var wg sync.WaitGroup
	for i := range 16 {
		wg.Go(func() {
			if r, err := g.Run(t.Context(), state{Count: i}, graph.Input{}); err != nil || r.State.Count != i+100 {
				t.Errorf("got %d, %v", r.State.Count, err)
			}
		})
	}
	wg.Wait()
}

func TestStepIsSafeForGoroutinesThatOutliveIt(t *testing.T) {
	sets, tokens := []graph.Fact{"w", "x", "y", "z"}, 0
	var set, stray sync.WaitGroup
	g := compile(t, spec{Edges: chain("a", "b"), Nodes: []node{{Name: "b", Run: count}, {Name: "a", Sets: sets,
		Run: func(_ context.Context, _ *state, step *graph.Step) error {
			set.Add(len(sets))
			for _, f := range sets {
				stray.Go(func() {
					step.Set(f, true)
					step.Token("")
					set.Done()
					for range 100 {
						step.Token("")
						_, _, _, _ = step.Is(f), step.Path(), step.Failure(), step.Paused()
					}
				})
			}
			set.Wait()
			return nil
		}}}})
	r, err := g.Run(t.Context(), state{}, graph.Input{Events: func(e graph.Event) {
		if e.Kind == graph.Token {
			tokens++
		}
	}})
	heard := tokens
	if stray.Wait(); err != nil || len(r.Facts) != len(sets) || heard < len(sets) || tokens != heard {
		t.Errorf("got %+v, %v, and %d tokens that became %d", r, err, heard, tokens)
	}
}
