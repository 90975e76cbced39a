package invariants

import (
	"slices"

	"github.com/sluice/sluice/graph"
)

// A formula says what must be so for a run to make a list of moves. It has one
// unknown for each stretch of the run over which a fact keeps its value.
type formula struct {
	clauses []clause
	unknown []unknown
	current map[int]int // by fact
}

type unknown struct {
	fact   int
	value  int // 0, 1 or either
	parent int // joins the unknowns that share a clause
}

// A clause needs one of its literals to hold.
type clause struct {
	literals []literal
	hop      int // of the path that it explains; 0 for none
	uses     int // the variable of the cap without which it would not apply, or -1
}

type literal struct {
	unknown int
	want    bool
}

// replay follows every fact and cap along the moves, to a point where the excuse
// does not hold. It returns the run, or else the variables that rule it out.
func (p *prover) replay(moves []move, excuse []term) (w *witness, blamed []int) {
	f, used := formula{current: map[int]int{}}, map[int]int{}
	w = &witness{path: Path{{Node: graph.Start}}}
	for _, mv := range moves {
		from, at := &p.nodes[mv.from], len(w.path)
		w.node, w.path = mv.to, append(w.path, Hop{Node: p.nodes[mv.to].Name, How: p.how(mv)})
		if p.foreign || mv.edge != stop && p.edges[mv.edge].failure {
			continue
		}
		for _, fact := range from.changes {
			f.renew(fact)
		}
		if mv.edge == stop {
			continue
		}
		for _, id := range from.out[:slices.Index(from.out, mv.edge)] {
			if e := &p.edges[id]; e.max > 0 && used[id] < e.max {
				f.add(p.Model, e.guard, false, at, p.uses(id))
			} else if e.max <= 0 && !e.failure {
				f.add(p.Model, e.guard, false, at, -1)
			}
		}
		e := &p.edges[mv.edge]
		for i := range e.guard {
			f.add(p.Model, e.guard[i:i+1], true, at, -1)
		}
		if e.max > 0 {
			if used[mv.edge]++; used[mv.edge] > e.max {
				return nil, []int{p.uses(mv.edge)}
			}
		}
		p.spend(len(from.out))
	}
	if len(excuse) > 0 {
		f.add(p.Model, excuse, false, len(w.path), -1)
	}
	for _, part := range f.parts() {
		if !p.solve(&f, part) {
			blamed = append(blamed, f.variables(part)...)
		}
	}
	if len(blamed) > 0 {
		return nil, blamed
	}
	p.explain(&f, w)
	return w, nil
}

func (m *Model) how(mv move) string {
	switch {
	case mv.edge == stop:
		return "stop"
	case m.edges[mv.edge].failure:
		return "failure"
	case m.nodes[mv.from].Pause:
		return "resume"
	}
	return ""
}

// explain writes into the witness the literal that meets each clause.
func (p *prover) explain(f *formula, w *witness) {
	for _, c := range f.clauses {
		i := slices.IndexFunc(c.literals, f.holds)
		if c.hop == 0 || i < 0 {
			continue
		}
		t := term{f.unknown[c.literals[i].unknown].fact, c.literals[i].want}
		if c.hop == len(w.path) {
			w.unmet = append(w.unmet, t)
		} else if hop := &w.path[c.hop]; !slices.Contains(hop.Facts, p.spell(t)) {
			hop.Facts = append(hop.Facts, p.spell(t))
		}
	}
}

// renew gives a fact a new unknown, since it may have changed.
func (f *formula) renew(fact int) int {
	id := len(f.unknown)
	f.unknown, f.current[fact] = append(f.unknown, unknown{fact, either, id}), id
	return id
}

// add requires one of the terms to hold, or one to fail.
func (f *formula) add(m *Model, terms []term, hold bool, hop, uses int) {
	c := clause{hop: hop, uses: uses}
	for _, t := range terms {
		id, ok := f.current[t.fact]
		if !ok {
			if id = f.renew(t.fact); !m.facts[t.fact].input {
				f.clauses = append(f.clauses, clause{literals: []literal{{id, false}}, uses: -1})
			}
		}
		c.literals = append(c.literals, literal{id, t.want == hold})
		f.unknown[f.root(id)].parent = f.root(c.literals[0].unknown)
	}
	f.clauses = append(f.clauses, c)
}

func (f *formula) root(id int) int {
	for u := f.unknown; u[id].parent != id; id = u[id].parent {
		u[id].parent = u[u[id].parent].parent
	}
	return id
}

func (f *formula) holds(l literal) bool { return f.unknown[l.unknown].value == truth(l.want) }

// parts splits the clauses into groups that share no unknown, so that only the
// facts of a group with no solution are blamed.
func (f *formula) parts() (parts [][]clause) {
	index := map[int]int{}
	for _, c := range f.clauses {
		root := -1
		if len(c.literals) > 0 {
			root = f.root(c.literals[0].unknown)
		}
		if _, ok := index[root]; !ok {
			index[root], parts = len(parts), append(parts, nil)
		}
		parts[index[root]] = append(parts[index[root]], c)
	}
	return parts
}

func (f *formula) variables(clauses []clause) (variables []int) {
	for _, c := range clauses {
		if c.uses >= 0 {
			variables = append(variables, c.uses)
		}
		for _, l := range c.literals {
			variables = append(variables, f.unknown[l.unknown].fact)
		}
	}
	return variables
}

// solve gives values to unknowns so that every clause holds, by backtracking on
// the clause with the fewest ways left.
func (p *prover) solve(f *formula, clauses []clause) bool {
	fewest, choice := -1, literal{}
	for _, c := range clauses {
		if !p.spend(len(c.literals)) {
			return false
		}
		if slices.ContainsFunc(c.literals, f.holds) {
			continue
		}
		ways, way := 0, literal{}
		for _, l := range c.literals {
			if f.unknown[l.unknown].value == either {
				ways, way = ways+1, l
			}
		}
		if fewest < 0 || ways < fewest {
			fewest, choice = ways, way
		}
	}
	if fewest <= 0 {
		return fewest < 0
	}
	value := &f.unknown[choice.unknown].value
	for _, want := range []bool{choice.want, !choice.want} {
		if *value = truth(want); p.solve(f, clauses) {
			return true
		}
	}
	*value = either
	return false
}
