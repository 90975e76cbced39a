package graph

import (
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"
)

// A Mistake is one thing wrong with a graph.
type Mistake struct {
	Node    string // where it is; empty if in the graph as a whole
	Problem string
}

// Mistakes is the error that lists everything wrong with a graph.
type Mistakes []Mistake

func (ms Mistakes) Error() string {
	lines := make([]string, len(ms))
	for i, m := range ms {
		if lines[i] = m.Problem; m.Node != "" {
			lines[i] = fmt.Sprintf("%q: %s", m.Node, m.Problem)
		}
	}
	return strings.Join(lines, "\n")
}

func (ms *Mistakes) add(node, format string, args ...any) {
	*ms = append(*ms, Mistake{node, fmt.Sprintf(format, args...)})
}

// Check returns the [Mistakes] that Compile would find in t, or nil. It is for a
// topology that was edited or read from a file.
func (t Topology) Check() error {
	if found := t.mistakes(); len(found) > 0 {
		return found
	}
	return nil
}

// A checker numbers the nodes from Start, which is 0, and leaves out End.
type checker struct {
	found   Mistakes
	last    string
	names   []string
	index   map[string]int
	out     [][]arc
	setters map[Fact][]int
}

type arc struct {
	*Edge
	to int // negative for End or an unknown node
}

func (t Topology) mistakes() Mistakes {
	c := checker{last: t.Last, names: []string{Start}, index: map[string]int{Start: 0}, setters: map[Fact][]int{}}
	c.declare(0, t.Inputs)
	taken := map[string]bool{Start: true, End: true}
	for _, n := range t.Nodes {
		c.node(n, taken)
	}
	if t.Last != "" && c.index[t.Last] == 0 {
		c.found.add(t.Last, "unknown node, named as Last")
	}
	c.out = make([][]arc, len(c.names))
	for i := range t.Edges {
		c.edge(&t.Edges[i])
	}
	c.routes()
	search := c.newSearch()
	c.unreachable(search)
	c.cycles()
	c.unsetFacts(search)
	return c.found
}

func (c *checker) node(n NodeInfo, taken map[string]bool) {
	claim := func(name string) bool {
		switch {
		case name == "" || !utf8.ValidString(name):
			c.found.add(name, "a node needs a name in UTF-8")
		case taken[name]:
			c.found.add(name, "the name is taken")
		default:
			taken[name] = true
			return true
		}
		return false
	}
	if !claim(n.Name) {
		return
	}
	for _, arm := range n.Arms {
		claim(arm.Name)
	}
	c.index[n.Name] = len(c.names)
	c.names = append(c.names, n.Name)
	c.declare(c.index[n.Name], slices.Concat(n.Sets, n.Answers))
	for _, e := range n.Effects {
		if e != Model && e != Egress && e != Write {
			c.found.add(n.Name, "unknown effect %q: use model, egress or write", e)
		}
	}
	if len(n.Answers) > 0 && !n.Pause {
		c.found.add(n.Name, "it has Answers but no Pause")
	}
	if n.Pause && n.Name == c.last {
		c.found.add(n.Name, "Last cannot pause")
	}
}

func (c *checker) declare(node int, facts []Fact) {
	for _, f := range facts {
		if _, plain := f.Split(); f == "" || !plain || !utf8.ValidString(string(f)) {
			c.found.add(c.names[node], `%q cannot name a fact: use UTF-8 text that does not begin with "!"`, f)
		}
		c.setters[f] = append(c.setters[f], node)
	}
}

func (c *checker) edge(e *Edge) {
	to := c.index[e.To]
	if to == 0 {
		to = -1
		if e.To != End {
			c.found.add(e.From, "its edge leads to the unknown node %q", e.To)
		}
	}
	from, known := c.index[e.From]
	if !known {
		c.found.add(e.From, "unknown node, with an edge to %q", e.To)
		return
	}
	plain := len(e.When) == 0 && e.Max == 0
	switch {
	case e.Max < 0:
		c.found.add(e.From, "its edge to %q has a negative Max", e.To)
	case e.From == c.last && (e.To != End || !plain || e.Failure):
		c.found.add(e.From, "nothing follows Last: remove its edge to %q", e.To)
	case e.From != c.last && e.To == End && c.index[c.last] > 0:
		c.found.add(e.From, "its edge to End goes round Last")
	case e.Failure && !plain:
		c.found.add(e.From, "its failure edge to %q cannot have a guard or a Max: lead it to a node that routes", e.To)
	case e.Failure && from == 0:
		c.found.add(e.From, "its failure edge to %q can never be taken: Start cannot fail", e.To)
	case e.Failure && slices.ContainsFunc(c.out[from], func(a arc) bool { return a.Failure }):
		c.found.add(e.From, "its failure edge to %q can never be taken: an earlier one always is", e.To)
	}
	c.out[from] = append(c.out[from], arc{e, to})
}
