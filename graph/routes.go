package graph

import "slices"

// routeBudget bounds how many guards a check of one graph may look at. Whether
// guards cover every case is NP-hard, but ordinary tables need very few.
const routeBudget = 1 << 27

// routes reports dead ends, routes that can stick, and edges that their own
// guards or earlier ones rule out.
func (c *checker) routes() {
	s := solver{budget: routeBudget, index: map[Fact]int{}}
	for n, arcs := range c.out {
		name, leaves := c.names[n], false
		var earlier [][]term
		for _, a := range arcs {
			if a.Failure {
				continue
			}
			leaves = true
			guard, settled := s.number(a.When), len(s.trail)
			open := s.assume(guard) && s.escape(earlier)
			s.undo(settled)
			if !open && a.When.contradictory() {
				c.found.add(name, "its edge to %q can never be taken: its guard %q contradicts itself", a.To, a.When)
			} else if !open {
				c.found.add(name, "its edge to %q can never be taken: an earlier edge always is", a.To)
			}
			switch {
			case a.Max > 0: // it closes, so it covers nothing
			case len(guard) == 1 && s.assume([]term{guard[0] ^ 1}): // settled for all later edges
			default:
				earlier = append(earlier, guard)
			}
		}
		switch sticks := s.escape(earlier); {
		case s.budget < 0:
			c.found.add(name, "its guards are too intricate to check: split the decision over several nodes")
			return
		case !leaves:
			c.found.add(name, "dead end: add an edge from it, perhaps to End")
		case sticks && len(s.trail) == 0:
			c.found.add(name, "the route can stick, since none of its edges is always open: add a fallback edge")
		case sticks:
			c.found.add(name, "the route can stick when %q: add a fallback edge", s.witness())
		}
		s.undo(0)
	}
}

func (g Guard) contradictory() bool {
	return slices.ContainsFunc(g, func(f Fact) bool { return slices.Contains(g, Not(f)) })
}

// A term is twice the number of a fact, plus one if it is negated. So t^1 is the
// opposite of t.
type term int

// A solver searches for values of facts under which no guard of a list holds.
type solver struct {
	index  map[Fact]int
	terms  []Fact // the text of each term
	holds  []bool // for each term, whether it is assumed
	trail  []term // the assumed terms, in order
	budget int
}

func (s *solver) number(g Guard) []term {
	terms := make([]term, len(g))
	for i, f := range g {
		name, want := f.Split()
		n, known := s.index[name]
		if !known {
			n = len(s.terms)
			s.index[name] = n
			s.terms, s.holds = append(s.terms, name, "!"+name), append(s.holds, false, false)
		}
		if terms[i] = term(n); !want {
			terms[i]++
		}
	}
	return terms
}

// assume takes terms to hold, and reports whether they can.
func (s *solver) assume(terms []term) bool {
	for _, t := range terms {
		if s.holds[t^1] {
			return false
		}
		if !s.holds[t] {
			s.holds[t], s.trail = true, append(s.trail, t)
		}
	}
	return true
}

// undo forgets all but the first n assumptions.
func (s *solver) undo(n int) {
	for _, t := range s.trail[n:] {
		s.holds[t] = false
	}
	s.trail = s.trail[:n]
}

// escape adds assumptions under which every guard fails, and reports whether there
// are any. With no budget left it says that there are.
func (s *solver) escape(guards [][]term) bool {
next:
	for i, guard := range guards {
		if s.budget--; s.budget < 0 {
			return true
		}
		for _, t := range guard {
			if s.holds[t^1] {
				continue next
			}
		}
		for _, t := range guard {
			if s.holds[t] {
				continue
			}
			mark := len(s.trail)
			s.assume([]term{t ^ 1})
			if s.escape(guards[i+1:]) {
				return true
			}
			s.undo(mark)
			s.assume([]term{t}) // the only value left
		}
		return false
	}
	return true
}

func (s *solver) witness() (g Guard) {
	for _, t := range s.trail {
		g = append(g, s.terms[t])
	}
	return g
}
