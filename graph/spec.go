// Package graph runs a typed state machine whose routing is data, so that rules
// about it can be proved.
//
// A [Spec] is a table of nodes and edges. A node works on the state and sets
// boolean facts; it never chooses the next node. Edges do, by guards over those
// facts. Each node declares the facts that it may set and the effects that it
// may have, and the engine holds it to both. [Compile] checks the table and
// builds it on eino. [Graph.Topology] returns what was built, and [Topology]
// states exactly how a run moves through it.
package graph

import (
	"context"
	"strings"
	"time"
)

// Start and End stand for the two ends of a graph in its edges.
const (
	Start = "__start__"
	End   = "__end__"
)

// A Fact names a boolean that guards can read. Facts are kept by the engine,
// apart from the state, and are false until something sets them.
type Fact string

// Facts gives facts their values.
type Facts map[Fact]bool

// Not negates a fact in a guard. Not("hit") is "!hit".
func Not(f Fact) Fact {
	name, want := f.Split()
	if want {
		return "!" + name
	}
	return name
}

// Split returns the fact that a term of a guard reads, and the value it wants.
func (f Fact) Split() (name Fact, want bool) {
	rest, negated := strings.CutPrefix(string(f), "!")
	return Fact(rest), !negated
}

// A Guard holds when all its terms do. The empty guard always holds.
type Guard []Fact

// When makes a guard, such as When(hit, Not(declined)).
func When(terms ...Fact) Guard { return terms }

// String joins the terms with " & ".
func (g Guard) String() string {
	terms := make([]string, len(g))
	for i, f := range g {
		terms[i] = string(f)
	}
	return strings.Join(terms, " & ")
}

// An Effect is something that a node does beyond changing the state.
type Effect string

// The effects that a node can declare.
const (
	Model  Effect = "model"  // calls a language model
	Egress Effect = "egress" // sends data off the machine
	Write  Effect = "write"  // changes something that outlives the run
)

// A Spec describes a graph over the state S.
type Spec[S any] struct {
	Nodes []Node[S]
	// Edges that leave one node are tried in the order of this table.
	Edges []Edge
	// Inputs are the facts that the caller of Run may set.
	Inputs []Fact
	// Last, if set, names the node that ends every run, however it went. It needs
	// no edges. Its context is never cancelled, except by its own Timeout.
	Last string
	// Checkpoints says where runs are saved. A graph that pauses needs it.
	Checkpoints Checkpoints
}

// A Node is one step of work.
type Node[S any] struct {
	Name string
	// Run does the work. A node without it only routes.
	Run func(ctx context.Context, state *S, step *Step) error
	// Sets lists the facts that Run may change.
	Sets []Fact
	// Effects lists the capabilities that Run may take.
	Effects []Effect

	// Timeout bounds each attempt. At the deadline its context is cancelled, its
	// capabilities lapse, and it has failed whatever it returns. The engine still
	// waits for Run to return, so that no two nodes ever share the state.
	Timeout time.Duration
	// Retries is how many more attempts follow one that fails. Each starts from a
	// shallow copy of the state as the node found it. An attempt that took an
	// Egress or Write capability is never repeated: it may have had its effect.
	Retries int
	// Backoff is the wait before the first retry. It doubles each time.
	Backoff time.Duration

	// Pause saves and stops the run once this node has succeeded. Graph.Resume
	// goes on along the node's edges.
	Pause bool
	// Answers are the facts that the caller of Resume sets, at a Pause.
	Answers []Fact

	// Graph makes this node a subgraph, in place of all the fields above but Name.
	// It shares the state and the facts, and has only Nodes and Edges.
	Graph *Spec[S]

	arms []Arm // set by Parallel
}

// An Edge leads from one node to another.
type Edge struct {
	From string `json:"source"`
	To   string `json:"target"`
	// When guards the edge. An edge with no guard and no Max is a fallback.
	When Guard `json:"when,omitempty"`
	// Max, if positive, closes the edge once a run has taken it so many times.
	// Every cycle needs such an edge.
	Max int `json:"max,omitempty"`
	// Failure makes this the edge taken when From fails. A node has at most one,
	// with no guard and no Max.
	Failure bool `json:"failure,omitempty"`
}
