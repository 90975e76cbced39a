package graph

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"runtime/debug"
	"slices"
	"sync"
	"time"
)

// Input is what a caller gives a run beside its state.
type Input struct {
	// Facts may name only the Spec's Inputs or, in a resume, the pause's Answers.
	Facts Facts
	// Events, if set, receives each event as it happens, one at a time and never
	// after the run has returned. The run waits for it.
	Events func(Event)
}

// A Result is where a run got to. It is filled in on failure too.
type Result[S any] struct {
	State S
	Facts Facts    // those that are true
	Path  []string // the nodes entered, in order
	// Paused says that the run waits for Resume.
	Paused bool
	// Checkpoint identifies the latest checkpoint, if any. It is a secret: it is
	// all that a caller needs to resume or read the run.
	Checkpoint string
}

// EventKind says what an Event reports.
type EventKind string

// The kinds of event. Each attempt is Entered, and then Finished or Failed.
const (
	Entered  EventKind = "entered"
	Token    EventKind = "token"
	Finished EventKind = "finished"
	Failed   EventKind = "failed" // the attempt's tokens are void
)

// An Event reports progress within a run.
type Event struct {
	Kind EventKind
	Node string
	Text string // of a Token
	Err  error  // of a Failed attempt
}

// A NodeError is the failure of a node.
type NodeError struct {
	Node string
	Err  error
}

func (e *NodeError) Error() string { return fmt.Sprintf("node %q: %v", e.Node, e.Err) }
func (e *NodeError) Unwrap() error { return e.Err }

// A PanicError is a panic that the engine recovered.
type PanicError struct {
	Value string
	Stack []byte
}

func (e *PanicError) Error() string { return "panic: " + e.Value }

// run is the part of a run that does not depend on the type of its state.
type run struct {
	events  func(Event)
	eventMu sync.Mutex

	// Only the run's goroutine writes these. It holds mu to do so, since a Step
	// may outlive its node.
	mu        sync.Mutex
	facts     Facts // those that are true
	path      []string
	failure   error
	paused    bool
	closing   bool // Last has begun
	rehearsal bool // a fork, which may not send or write
}

// A walk is one call of Run, Resume or Fork.
type walk[S any] struct {
	run
	graph *Graph[S]
	ctx   context.Context
	state S
	uses  map[int]int // of capped edges, by index
	at    *node[S]    // the node to enter next, or nil at End
	err   error       // why the run stopped
}

// Run takes a state from Start to End, or to a pause. A node's failure is
// returned as a [*NodeError], unless a failure edge dealt with it.
func (g *Graph[S]) Run(ctx context.Context, state S, in Input) (Result[S], error) {
	w := g.newWalk(ctx, state, in)
	if w.err = w.accept(in.Facts, g.topology.Inputs, "Inputs"); w.err == nil {
		w.route(g.start)
	}
	return w.finish()
}

func (g *Graph[S]) newWalk(ctx context.Context, state S, in Input) *walk[S] {
	w := &walk[S]{graph: g, ctx: ctx, state: state}
	w.events, w.facts, w.path = in.Events, Facts{}, make([]string, 0, 8)
	return w
}

// accept gives each declared fact the caller's value, which is false if left out.
func (r *run) accept(given Facts, declared []Fact, field string) error {
	for f := range given {
		if !slices.Contains(declared, f) {
			return fmt.Errorf("the caller set the fact %q, which is %w in %s", f, ErrUndeclared, field)
		}
	}
	for _, f := range declared {
		r.set(f, given[f])
	}
	return nil
}

func (r *run) set(f Fact, value bool) {
	if value {
		r.facts[f] = true
	} else {
		delete(r.facts, f)
	}
}

// finish drives the run to its end. Last is a node of eino's graph, but eino has
// no "finally", so a run that stops early enters it from here.
func (w *walk[S]) finish() (Result[S], error) {
	if w.err == nil {
		if err := w.graph.drive(w); w.err == nil && !w.paused {
			w.err = err
		}
	}
	if last := w.graph.last; last != nil && !w.closing {
		w.visit(last)
	}
	return Result[S]{State: w.state, Facts: maps.Clone(w.facts), Path: slices.Clone(w.path), Paused: w.paused}, w.err
}

// visit runs a node and chooses the next. It reports whether the run goes on.
func (w *walk[S]) visit(n *node[S]) bool {
	ctx, last := w.ctx, n == w.graph.last
	if w.err == nil {
		w.err = ctx.Err()
	}
	if last {
		ctx = context.WithoutCancel(ctx)
	} else if w.err != nil {
		return false
	}
	w.mu.Lock()
	w.path = append(w.path, n.Name)
	w.closing = last
	if w.err != nil {
		w.failure = w.err
	}
	w.mu.Unlock()

	fatal, err := w.work(ctx, n)
	if err != nil {
		err = &NodeError{n.Name, err}
	}
	w.mu.Lock()
	w.failure = err
	w.mu.Unlock()

	switch {
	case err == nil:
		w.route(n)
	case fatal || n.onFailure == nil:
		w.err = errors.Join(w.err, err)
	default:
		w.at = n.onFailure.to
	}
	return w.err == nil
}

// work makes a node's attempts. A fatal error takes no failure edge.
func (w *walk[S]) work(ctx context.Context, n *node[S]) (fatal bool, err error) {
	var before S
	if n.Retries > 0 {
		before = w.state
	}
	for left, wait := n.Retries, n.Backoff; ; left, wait = left-1, 2*wait {
		spent, fatal, err := w.attempt(ctx, n)
		if err == nil || fatal || spent || left == 0 {
			return fatal, err
		}
		select {
		case <-time.After(wait):
			w.state = before
		case <-ctx.Done():
			return true, errors.Join(err, ctx.Err())
		}
	}
}

func (w *walk[S]) attempt(ctx context.Context, n *node[S]) (spent, fatal bool, err error) {
	step := &Step{run: &w.run, ctx: ctx, name: n.Name, sets: n.Sets, effects: n.Effects}
	if n.Timeout > 0 {
		var cancel context.CancelFunc
		step.ctx, cancel = context.WithTimeout(ctx, n.Timeout)
		defer cancel()
	}
	w.emit(nil, Event{Kind: Entered, Node: n.Name})
	err = step.do(func() error {
		if n.Run == nil {
			return nil
		}
		return n.Run(step.ctx, &w.state, step)
	})
	if late := step.ctx.Err(); late != nil && !errors.Is(err, late) {
		err = errors.Join(err, late)
	}

	w.mu.Lock()
	if step.breach != nil {
		err = step.breach
	}
	spent, fatal = step.spent, step.breach != nil || ctx.Err() != nil
	if err == nil {
		for f, value := range step.changes {
			w.set(f, value)
		}
	}
	w.mu.Unlock()

	if err != nil {
		w.emit(nil, Event{Kind: Failed, Node: n.Name, Err: err})
	} else {
		w.emit(nil, Event{Kind: Finished, Node: n.Name})
	}
	return spent, fatal, err
}

// do calls a node's code, and ends the step however that returns.
func (s *Step) do(work func() error) (err error) {
	defer func() {
		if p := recover(); p != nil {
			err = &PanicError{fmt.Sprint(p), debug.Stack()}
		}
		s.run.mu.Lock()
		s.over = true
		s.run.mu.Unlock()
	}()
	return work()
}

// emit delivers an event, unless it comes from a step that is over.
func (r *run) emit(from *Step, e Event) {
	if r.events == nil {
		return
	}
	r.eventMu.Lock()
	defer r.eventMu.Unlock()
	r.mu.Lock()
	over := from != nil && from.over
	r.mu.Unlock()
	if !over {
		r.events(e)
	}
}

// route takes the first open edge from n. Compile has shown that there is one.
func (w *walk[S]) route(n *node[S]) {
	for _, e := range n.edges {
		if !e.When.holds(w.facts) {
			continue
		}
		if e.Max > 0 {
			if w.uses[e.index] >= e.Max {
				continue
			}
			if w.uses == nil {
				w.uses = map[int]int{}
			}
			w.uses[e.index]++
		}
		w.at = e.to
		return
	}
	w.err = fmt.Errorf("no edge leaves %q", n.Name)
}

func (g Guard) holds(facts Facts) bool {
	for _, term := range g {
		if name, want := term.Split(); facts[name] != want {
			return false
		}
	}
	return true
}
