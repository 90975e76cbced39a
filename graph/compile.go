package graph

import (
	"slices"

	"github.com/cloudwego/eino/compose"
)

// A Graph is a compiled Spec. It never changes, and is safe for concurrent use.
type Graph[S any] struct {
	topology    Topology
	nodes       map[string]*node[S]
	start, last *node[S]
	runnable    compose.Runnable[*walk[S], *walk[S]]
}

type node[S any] struct {
	Node[S]
	edges     []edge[S]
	onFailure *edge[S]
}

type edge[S any] struct {
	Edge
	index int      // in the topology
	to    *node[S] // nil for End
}

// Compile checks a Spec and builds it. Later changes to the Spec do not reach
// the Graph.
func Compile[S any](spec Spec[S]) (*Graph[S], error) {
	g := &Graph[S]{start: &node[S]{Node: Node[S]{Name: Start}}}
	g.nodes = map[string]*node[S]{Start: g.start}
	t := Topology{Inputs: spec.Inputs, Last: spec.Last, Edges: slices.Clone(spec.Edges)}
	for _, n := range spec.Nodes {
		g.nodes[n.Name] = &node[S]{Node: n}
		t.Nodes = append(t.Nodes, NodeInfo{Name: n.Name, Sets: n.Sets, Effects: n.Effects, Pause: n.Pause, Answers: n.Answers})
	}
	if g.last = g.nodes[spec.Last]; g.last != nil {
		for i, e := range t.Edges {
			if e.To == End {
				t.Edges[i].To = spec.Last
			}
		}
		t.Edges = append(t.Edges, Edge{From: spec.Last, To: End})
	}
	g.topology = t.Clone()
	for i, e := range g.topology.Edges {
		from, link := g.nodes[e.From], edge[S]{e, i, g.nodes[e.To]}
		if e.Failure {
			from.onFailure = &link
		} else {
			from.edges = append(from.edges, link)
		}
	}
	return g, g.build()
}

// Topology returns a copy of the graph that runs.
func (g *Graph[S]) Topology() Topology { return g.topology.Clone() }
