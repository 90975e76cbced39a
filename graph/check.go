package graph

import (
	"fmt"
	"maps"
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
	c.unreachable()
	c.cycles()
	c.unsetFacts()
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

// spread visits, once each, the nodes in queue and all that they lead to, until
// visit returns false. It writes mark in seen for each.
func (c *checker) spread(queue, seen []int, mark int, visit func(node int) bool) {
	for i := 0; i < len(queue); i++ {
		n := queue[i]
		if n < 0 || seen[n] == mark {
			continue
		}
		if seen[n] = mark; !visit(n) {
			return
		}
		for _, a := range c.out[n] {
			queue = append(queue, a.to)
		}
	}
}

func (c *checker) unreachable() {
	seen := make([]int, len(c.names))
	c.spread([]int{0}, seen, 1, func(int) bool { return true })
	for n, name := range c.names {
		if seen[n] == 0 && name != c.last {
			c.found.add(name, "unreachable: no path leads here from Start")
		}
	}
}

// cycles reports each edge that closes a cycle of uncapped edges.
func (c *checker) cycles() {
	const done, shown = -1, 8
	depth := make([]int, len(c.names)) // a node's place on the stack, from 1
	var stack []string
	var descend func(n int)
	descend = func(n int) {
		stack = append(stack, c.names[n])
		depth[n] = len(stack)
		for _, a := range c.out[n] {
			switch {
			case a.to < 0 || a.Max > 0 || depth[a.to] == done:
			case depth[a.to] == 0:
				descend(a.to)
			default:
				cycle := stack[depth[a.to]-1:]
				if len(cycle) > shown {
					cycle = append(slices.Clone(cycle[:shown-2]), "...", a.From)
				}
				c.found.add(a.From, "unbounded cycle through %q: give one of its edges a Max", cycle)
			}
		}
		depth[n], stack = done, stack[:len(stack)-1]
	}
	for n := range c.names {
		if depth[n] == 0 {
			descend(n)
		}
	}
}

// unsetFacts reports each guard that reads a fact which nothing sets, or that
// wants a fact before anything can have set it.
func (c *checker) unsetFacts() {
	var wanted []Fact
	wanting := map[Fact]map[int][]arc{} // by the node that the edges leave
	for n, arcs := range c.out {
		for _, a := range arcs {
			for _, term := range a.When {
				f, want := term.Split()
				if setters := c.setters[f]; len(setters) == 0 {
					c.found.add(a.From, "its edge to %q reads the unknown fact %q: declare it in Sets, Answers or Inputs", a.To, f)
				} else if _, own := slices.BinarySearch(setters, n); want && !own && setters[0] != 0 {
					if wanting[f] == nil {
						wanted, wanting[f] = append(wanted, f), map[int][]arc{}
					}
					wanting[f][n] = append(wanting[f][n], a)
				}
			}
		}
	}
	seen, waits := make([]int, len(c.names)), make([]int, len(c.names))
	queue := make([]int, 0, 2*len(c.names))
	for i, f := range wanted {
		mark, left := i+1, wanting[f]
		for n := range left {
			waits[n] = mark
		}
		queue = queue[:0]
		for _, n := range c.setters[f] {
			for _, a := range c.out[n] {
				if !a.Failure { // a node that fails sets nothing
					queue = append(queue, a.to)
				}
			}
		}
		c.spread(queue, seen, mark, func(n int) bool {
			if waits[n] == mark {
				delete(left, n)
			}
			return len(left) > 0
		})
		for _, n := range slices.Sorted(maps.Keys(left)) {
			for _, a := range left[n] {
				c.found.add(a.From, "its edge to %q can never be taken: nothing before it sets %q", a.To, f)
			}
		}
	}
}
