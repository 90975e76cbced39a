package graph

import "slices"

// A search visits nodes breadth first. It is reused, since a graph may need one
// for each fact.
type search struct {
	next  [][]int
	queue []int
	seen  []int // the round in which each node was last queued
	round int
}

func (c *checker) newSearch() *search {
	s := &search{next: make([][]int, len(c.out)), seen: make([]int, len(c.out))}
	for n, arcs := range c.out {
		for _, a := range arcs {
			if a.to >= 0 {
				s.next[n] = append(s.next[n], a.to)
			}
		}
	}
	return s
}

// unreached returns those of the targets that no path from one of the sources
// leads to. It stops as soon as there are none.
func (s *search) unreached(sources, targets []int) []int {
	s.round, s.queue = s.round+1, s.queue[:0]
	s.push(sources)
	for i := 0; i < len(s.queue) && len(targets) > 0; i++ {
		s.push(s.next[s.queue[i]])
		for len(targets) > 0 && s.seen[targets[0]] == s.round {
			targets = targets[1:]
		}
	}
	return slices.DeleteFunc(targets, func(n int) bool { return s.seen[n] == s.round })
}

func (s *search) push(nodes []int) {
	for _, n := range nodes {
		if n >= 0 && s.seen[n] != s.round {
			s.seen[n], s.queue = s.round, append(s.queue, n)
		}
	}
}

func (c *checker) unreachable(s *search) {
	all := make([]int, len(c.names))
	for n := range all {
		all[n] = n
	}
	for _, n := range s.unreached([]int{0}, all) {
		if c.names[n] != c.last {
			c.found.add(c.names[n], "unreachable: no path leads here from Start")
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
func (c *checker) unsetFacts(s *search) {
	var wanted []Fact
	wanting := map[Fact][]int{}
	for n, arcs := range c.out {
		for _, a := range arcs {
			for _, term := range a.When {
				f, want := term.Split()
				setters, others := c.setters[f], wanting[f]
				_, own := slices.BinarySearch(setters, n)
				switch {
				case len(setters) == 0:
					c.found.add(a.From, "its edge to %q reads the unknown fact %q: declare it in Sets, Answers or Inputs", a.To, f)
				case !want || own || setters[0] == 0: // the last is an input
				case len(others) == 0:
					wanted, wanting[f] = append(wanted, f), []int{n}
				case others[len(others)-1] != n:
					wanting[f] = append(others, n)
				}
			}
		}
	}
	for _, f := range wanted {
		var after []int
		for _, n := range c.setters[f] {
			for _, a := range c.out[n] {
				if !a.Failure { // a node that fails sets nothing
					after = append(after, a.to)
				}
			}
		}
		for _, n := range s.unreached(after, wanting[f]) {
			for _, a := range c.out[n] {
				if slices.Contains(a.When, f) {
					c.found.add(a.From, "its edge to %q can never be taken: nothing before it sets %q", a.To, f)
				}
			}
		}
	}
}
