package invariants

import (
	"fmt"
	"slices"
	"strings"

	"github.com/sluice/sluice/graph"
)

// The two ends have these numbers in every model.
const (
	start = iota
	end
)

// A Model is a graph in the form that the prover explores.
type Model struct {
	// Limits says what the graph's source leaves out, and so what a proof assumes.
	Limits []string

	nodes []node
	edges []edge
	index map[string]int // of nodes and their arms, by name
	last  int            // where a run that stops goes: Last, or else end

	facts     []fact
	factIndex map[graph.Fact]int

	// A foreign graph shows no facts, effects or failures, and can fork.
	foreign bool
	// separator joins a subgraph's name to its nodes' names.
	separator string
	// incomplete, if set, says why no rule can be said to hold.
	incomplete error
}

type node struct {
	graph.NodeInfo
	in, out []int // edges, in order
	changes []int // facts that may change on success: Sets and Answers
	waits   bool  // in a foreign graph: it runs only once all else is done
}

type edge struct {
	from, to int
	guard    []term
	max      int
	failure  bool
	// In a foreign graph a run takes, side by side, all the plain edges of a node
	// and one edge of each of its routers, which are numbered from 1.
	router int
}

const plain, routed = 0, 1 // as an edge's router

type fact struct {
	name    graph.Fact
	input   bool
	readers []int // nodes with an edge that reads it
}

// A term asks a fact for a value.
type term struct {
	fact int
	want bool
}

func newModel(separator string) *Model {
	m := &Model{index: map[string]int{}, factIndex: map[graph.Fact]int{}, last: end, separator: separator}
	for _, name := range []string{graph.Start, graph.End} {
		m.index[name] = len(m.nodes)
		m.nodes = append(m.nodes, node{NodeInfo: graph.NodeInfo{Name: name}})
	}
	return m
}

// FromTopology makes the model of a graph from package graph.
func FromTopology(t graph.Topology) (*Model, error) {
	m := newModel("/")
	m.nodes, m.edges = slices.Grow(m.nodes, len(t.Nodes)), make([]edge, 0, len(t.Edges))
	for _, f := range t.Inputs {
		id := m.addFact(f)
		m.facts[id].input = true
	}
	for _, n := range t.Nodes {
		if err := m.addNode(n); err != nil {
			return nil, err
		}
	}
	for _, e := range t.Edges {
		if err := m.addEdge(e, plain); err != nil {
			return nil, err
		}
	}
	if t.Last != "" {
		var ok bool
		if m.last, ok = m.index[t.Last]; !ok {
			return nil, fmt.Errorf("the last node, %q, is not among the nodes", t.Last)
		}
	}
	return m, nil
}

func (m *Model) addNode(info graph.NodeInfo) error {
	if _, taken := m.index[info.Name]; taken {
		return fmt.Errorf("two nodes are named %q", info.Name)
	}
	n := node{NodeInfo: info}
	for _, f := range slices.Concat(info.Sets, info.Answers) {
		n.changes = append(n.changes, m.addFact(f))
	}
	m.index[info.Name] = len(m.nodes)
	for _, arm := range info.Arms {
		m.index[arm.Name] = len(m.nodes)
	}
	m.nodes = append(m.nodes, n)
	return nil
}

func (m *Model) addEdge(e graph.Edge, router int) error {
	for _, name := range []string{e.From, e.To} {
		if _, ok := m.index[name]; !ok {
			return fmt.Errorf("the edge from %q to %q names %q, which is not among the nodes", e.From, e.To, name)
		}
	}
	if e.From == graph.End || e.To == graph.Start {
		return fmt.Errorf("no edge can leave %s or enter %s", graph.End, graph.Start)
	}
	added := edge{from: m.index[e.From], to: m.index[e.To], max: e.Max, failure: e.Failure, router: router}
	for _, f := range e.When {
		name, want := f.Split()
		id := m.addFact(name)
		m.facts[id].readers = append(m.facts[id].readers, added.from)
		added.guard = append(added.guard, term{id, want})
	}
	from, to := &m.nodes[added.from], &m.nodes[added.to]
	from.out, to.in = append(from.out, len(m.edges)), append(to.in, len(m.edges))
	m.edges = append(m.edges, added)
	return nil
}

func (m *Model) addFact(name graph.Fact) int {
	id, ok := m.factIndex[name]
	if !ok {
		id = len(m.facts)
		m.factIndex[name] = id
		m.facts = append(m.facts, fact{name: name})
	}
	return id
}

// spell gives a term as a guard has it.
func (m *Model) spell(t term) graph.Fact {
	if t.want {
		return m.facts[t.fact].name
	}
	return graph.Not(m.facts[t.fact].name)
}

// A set has one flag for each node.
type set []bool

func (m *Model) set(nodes ...int) set {
	s := make(set, len(m.nodes))
	for _, n := range nodes {
		s[n] = true
	}
	return s
}

// where lists the nodes that pass the test.
func (m *Model) where(test func(n int) bool) (nodes []int) {
	for n := range m.nodes {
		if test(n) {
			nodes = append(nodes, n)
		}
	}
	return nodes
}

// ends lists where a run can end. In a foreign graph, any node with no edge will do.
func (m *Model) ends() []int {
	return m.where(func(n int) bool { return n == end || m.foreign && len(m.nodes[n].out) == 0 })
}

// scope gives the prefix of the subgraph that a node is in, or "".
func (m *Model) scope(node int) string {
	name := m.nodes[node].Name
	return name[:strings.LastIndex(name, m.separator)+1]
}

func (m *Model) withEffect(effect graph.Effect) []int {
	return m.where(func(n int) bool { return slices.Contains(m.nodes[n].Effects, effect) })
}

// downstream gives the nodes and all that edges lead to from them, whatever the facts.
func (m *Model) downstream(from ...int) set {
	return m.spread(from, func(n *node) []int { return n.out }, func(e *edge) (int, bool) { return e.to, true })
}

// upstream gives the nodes and all from which usable edges lead to them.
func (m *Model) upstream(to []int, usable func(*edge) bool) set {
	return m.spread(to, func(n *node) []int { return n.in }, func(e *edge) (int, bool) { return e.from, usable(e) })
}

func anyEdge(*edge) bool { return true }

func (m *Model) spread(seeds []int, edges func(*node) []int, cross func(*edge) (int, bool)) set {
	seen := m.set(seeds...)
	for todo := slices.Clone(seeds); len(todo) > 0; todo = todo[1:] {
		for _, e := range edges(&m.nodes[todo[0]]) {
			if next, ok := cross(&m.edges[e]); ok && !seen[next] {
				seen[next] = true
				todo = append(todo, next)
			}
		}
	}
	return seen
}

// list names nodes for a message, and counts the rest when there are many.
func (m *Model) list(nodes []int) string {
	const most = 12
	var names []string
	for _, n := range nodes[:min(len(nodes), most)] {
		names = append(names, m.nodes[n].Name)
	}
	if len(nodes) > most {
		return fmt.Sprintf("%s and %d more", strings.Join(names, ", "), len(nodes)-most)
	}
	return strings.Join(names, ", ")
}
