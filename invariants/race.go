package invariants

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/sluice/sluice/graph"
)

// race finishes the proof of "never Z after Y" on a foreign graph, once no path
// leads from Y to Z. Such a graph can fork, and then Z can come after Y on another
// branch. Branches advance in step, so a fork is harmless if Z leads to Y, and one
// branch always takes more steps to Y than the other can take to Z. It is also
// harmless if its branches become one again before either.
func (p *prover) race(r Rule, t targets) (*witness, string, error) {
	toY, toZ := p.upstream(t.earlier, anyEdge), p.upstream(t.protected, anyEdge)
	ordered := len(t.earlier) == 1 && len(t.protected) == 1 && toY[t.protected[0]]
	soonest, latest := p.soonest(t.earlier), p.latest(toZ)
	reached, fansOut := p.downstream(start), p.set(t.listed...)
	both := slices.Concat(t.earlier, t.protected)
	named, toNamed := p.set(both...), p.upstream(both, anyEdge)

	// pair finds an edge to Y and an edge to Z that can be taken together, and race.
	pair := func(out []int, together func(a, b *edge) bool) (y, z int, found bool) {
		ys := slices.DeleteFunc(slices.Clone(out), func(e int) bool { return !toY[p.edges[e].to] })
		zs := slices.DeleteFunc(slices.Clone(out), func(e int) bool { return !toZ[p.edges[e].to] })
		slices.SortStableFunc(ys, func(a, b int) int { return cmp.Compare(soonest[p.edges[a].to], soonest[p.edges[b].to]) })
		slices.SortStableFunc(zs, func(a, b int) int { return cmp.Compare(latest[p.edges[b].to], latest[p.edges[a].to]) })
		// If any two edges race, the best of one list races with some edge of the other.
		for i, y := range ys {
			for j, z := range zs {
				if i > 0 && j > 0 {
					break
				}
				if a, b := &p.edges[y], &p.edges[z]; together(a, b) && (!ordered || soonest[a.to] <= latest[b.to]) {
					return y, z, true
				}
			}
		}
		return 0, 0, false
	}
	always := func(a, b *edge) bool { return a != b && (a.router == plain || a.router != b.router) }
	// Send can also start one target twice, and each copy then goes its own way.
	several := func(a, b *edge) bool { return a != b || a.router != plain || fansOut[a.from] }
	var routers []int
	for id, n := range p.nodes {
		if !reached[id] {
			continue
		}
		if _, _, found := pair(n.out, several); !found || p.rejoins(id, toNamed, named) {
			continue
		}
		if y, z, found := pair(n.out, func(a, b *edge) bool { return always(a, b) || fansOut[id] }); found {
			return p.raceWitness(r, t, y, z)
		}
		routers = append(routers, id)
	}
	if len(routers) > 0 {
		return nil, "if the router picks one target at a time after " + p.list(routers) + "; list it under fan_out if it can pick several", nil
	}
	return nil, "", nil
}

// rejoins reports whether the branches of a fork that lead to the named nodes all
// come to one node first, which then runs once: in the same step, or at the end of
// their subgraph. A deferred node is no such place, since it does not wait for a Send.
func (m *Model) rejoins(fork int, toNamed, named set) bool {
	// Past this the branches count as apart, which keeps the proof linear.
	mostVisits := 16 * (1 + len(m.nodes[fork].out))
	scope := m.scope(fork)
	exit := func(n int) bool { return m.nodes[n].Name == scope+graph.End }
	seen, inStep := map[int]bool{}, true
	for now := []int{fork}; len(seen) < mostVisits; {
		var next []int
		for _, n := range now {
			// A subgraph is one step, however many nodes it has.
			switch begun := len(seen) > 0; {
			case begun && (named[n] || m.nodes[n].waits || m.scope(n) != scope):
				return false
			case begun && exit(n):
				next = append(next, n)
			case seen[n]:
				if inStep = false; scope == "" {
					return false
				}
			default:
				seen[n] = true
				for _, e := range m.nodes[n].out {
					if to := m.edges[e].to; toNamed[to] {
						next = append(next, to)
					}
				}
			}
		}
		slices.Sort(next)
		if now = slices.Compact(next); len(now) == 0 {
			return false
		}
		// After only one step, a lone node may be several copies that Send started.
		if len(now) == 1 && (exit(now[0]) || inStep && len(seen) > 1) {
			return true
		}
	}
	return false
}

func (p *prover) raceWitness(r Rule, t targets, y, z int) (*witness, string, error) {
	by := func(edge int, nodes []int) (*witness, error) {
		goal := p.set(nodes...)
		return p.find(query{
			next: func(phase int, mv move) int { return max(phase, truth(mv.edge == edge)) },
			bad:  func(phase, n int) bool { return phase > 0 && goal[n] },
		})
	}
	other, err := by(y, t.earlier)
	if other == nil {
		return nil, "", err
	}
	w, err := by(z, t.protected)
	return w, fmt.Sprintf("%s forks, so %s can run beside or after %s, which is on the branch %s",
		p.nodes[p.edges[y].from].Name, r.Never, r.After, other.path), err
}

// soonest gives the fewest steps from each node to one of the goals. A whole
// subgraph is one step of the graph around it, so its nodes count for none.
func (m *Model) soonest(goals []int) []int {
	steps := slices.Repeat([]int{math.MaxInt}, len(m.nodes))
	for level, now := 0, slices.Clone(goals); len(now) > 0; level++ {
		var next []int
		for ; len(now) > 0; now = now[1:] {
			if steps[now[0]] <= level {
				continue
			}
			steps[now[0]] = level
			for _, e := range m.nodes[now[0]].in {
				if from := m.edges[e].from; m.scope(from) != "" {
					now = append(now, from)
				} else {
					next = append(next, from)
				}
			}
		}
		now = next
	}
	return steps
}

// latest gives the most steps that a run can take from each node without leaving
// the set. A loop, or a node that waits, puts no bound on them.
func (m *Model) latest(within set) []int {
	steps, longest := slices.Repeat([]int{math.MaxInt}, len(m.nodes)), make([]int, len(m.nodes))
	pending := make([]int, len(m.nodes))
	for _, e := range m.edges {
		pending[e.from] += truth(within[e.to])
	}
	for todo := m.where(func(n int) bool { return within[n] && pending[n] == 0 }); len(todo) > 0; todo = todo[1:] {
		n := todo[0]
		if m.nodes[n].waits {
			continue
		}
		steps[n] = longest[n]
		for _, e := range m.nodes[n].in {
			from := m.edges[e].from
			longest[from] = max(longest[from], steps[n]+1)
			if pending[from]--; pending[from] == 0 {
				todo = append(todo, from)
			}
		}
	}
	return steps
}
