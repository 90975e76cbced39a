// Package nodes is the graph that answers a question: the request state, one
// file for each node, and the one table of edges.
//
// A node works on the state and sets facts. Only the edges choose what runs
// next, so that [Prove] can check the safety rules on every path. The audit
// node ends every run, also one that failed, panicked or was cancelled.
package nodes

import (
	"context"

	"github.com/sluice/sluice/client"
	"github.com/sluice/sluice/graph"
	"github.com/sluice/sluice/policy"
	"github.com/sluice/sluice/retrieval"
)

const (
	nodeRetrieve    = "retrieve"
	nodeRoute       = "route"
	nodeGuardInput  = "guard_input"
	nodeQuote       = "quote"
	nodeUserGate    = "user_gate"
	nodeGuardOutput = "guard_output"
	nodeAudit       = "audit"
)

const (
	wantsCorpus graph.Fact = "wants_corpus" // the caller overrules a miss
	wantsCloud  graph.Fact = "wants_cloud"  // the caller asks for a provider
	hit         graph.Fact = "hit"          // the evidence reaches the threshold
	quotable    graph.Fact = "quotable"     // the search picked something to quote
	admitted    graph.Fact = "admitted"     // guard_input let a quote through
)

// edges is the whole of the routing. A node's first edge that holds is taken.
var edges = []graph.Edge{
	{From: graph.Start, To: nodeRetrieve},
	{From: nodeRetrieve, To: nodeRoute},

	{From: nodeRoute, To: nodeUserGate, When: graph.When(wantsCloud)},
	{From: nodeRoute, To: nodeGuardInput, When: graph.When(hit)},
	{From: nodeRoute, To: nodeGuardInput, When: graph.When(wantsCorpus, quotable)},
	{From: nodeRoute, To: nodeUserGate},

	{From: nodeGuardInput, To: nodeQuote, When: graph.When(admitted)},
	{From: nodeGuardInput, To: nodeGuardOutput},

	{From: nodeQuote, To: nodeGuardOutput},
	{From: nodeUserGate, To: nodeGuardOutput},
	{From: nodeGuardOutput, To: nodeAudit},
}

// Options is what the nodes work with.
type Options struct {
	Corpus    retrieval.Corpus
	CorpusID  string         // names the corpus in the audit log
	Filter    *policy.Filter // nil turns guard_input's check off
	Threshold float64        // the evidence that makes a hit
}

func (o Options) compile() (*graph.Graph[State], error) {
	return graph.Compile(graph.Spec[State]{
		Nodes: []graph.Node[State]{
			{Name: nodeRetrieve, Run: o.retrieve},
			{Name: nodeRoute, Run: o.route, Sets: []graph.Fact{hit, quotable}},
			{Name: nodeGuardInput, Run: o.guardInput, Sets: []graph.Fact{admitted}},
			{Name: nodeQuote, Run: o.quote},
			{Name: nodeUserGate, Run: userGate},
			{Name: nodeGuardOutput, Run: guardOutput},
			{Name: nodeAudit, Run: o.audit, Effects: []graph.Effect{graph.Write}},
		},
		Edges:  edges,
		Inputs: []graph.Fact{wantsCorpus, wantsCloud},
		Last:   nodeAudit,
	})
}

// Topology returns the graph that [New] compiles. It needs no corpus or log.
func Topology() (graph.Topology, error) {
	g, err := Options{}.compile()
	if err != nil {
		return graph.Topology{}, err
	}
	return g.Topology(), nil
}

// Graph answers questions. It is safe for concurrent use.
type Graph struct {
	compiled *graph.Graph[State]
}

// New compiles the graph, and refuses it if it breaks a rule.
func New(o Options) (*Graph, error) {
	g, err := o.compile()
	if err != nil {
		return nil, err
	}
	if err := Prove(g.Topology()); err != nil {
		return nil, err
	}
	return &Graph{g}, nil
}

// Run answers r, and calls r.Commit exactly once. After an error, which may be
// Commit's own, there is no answer to show.
func (g *Graph) Run(ctx context.Context, r Request) (State, error) {
	result, err := g.compiled.Run(ctx, State{Request: r}, graph.Input{Facts: graph.Facts{
		wantsCorpus: r.Route == client.RouteCorpus,
		wantsCloud:  r.Route == client.RouteCloud,
	}})
	if err != nil {
		return State{}, err
	}
	return result.State, nil
}
