package invariants

import (
	"errors"
	"slices"
)

// The proof of one rule may cost maxWork, and workPerPart for each node and edge.
// A move costs 1, or keptCost when it carries values that must be stored.
const (
	maxWork     = 20_000_000
	workPerPart = 128
	keptCost    = 20
)

// ErrTooHard is the refusal of a rule whose proof would take too long.
var ErrTooHard = errors.New("the proof is over its limit of about a million combinations of nodes, facts and counts; " +
	"test each fact nearer to where it is set, or lower the edges' Max")

// A query asks for a run that enters a bad node. Its phase sums up what the run
// has done so far, and begins at 0.
type query struct {
	// next gives the phase after a move, or safe. Nil keeps the phase.
	next func(phase int, mv move) int
	bad  func(phase, node int) bool
	// excuse, if it has terms and they all hold, makes a bad node harmless.
	excuse []term
	// stops lets the run stop anywhere.
	stops bool
}

const (
	safe   = -1 // the phase of a run that can no longer break the rule
	phases = 4
)

// A move follows an edge, or is a stop.
type move struct{ from, to, edge int }

const stop = -1 // as a move's edge

// succeeded reports whether the node that the move leaves is known to have succeeded.
func (m *Model) succeeded(mv move) bool { return mv.edge != stop && !m.edges[mv.edge].failure }

// A prover proves one rule.
//
// To follow every fact would take time exponential in their number. So it begins
// by following none, which allows more runs than the graph has. If even those
// keep the rule, it holds. If one breaks it, replay tells whether that run is
// real. When it is not, the facts and caps that rule it out are followed from then
// on, and the search is repeated.
type prover struct {
	*Model
	work int
	// live has an entry for each variable that is followed: the nodes from which its
	// value can still matter. A variable is a fact, or the uses of a capped edge.
	live []set
}

// uses is the variable that counts an edge's uses.
func (m *Model) uses(edge int) int { return len(m.facts) + edge }

// spend reports whether work is left.
func (p *prover) spend(work int) bool {
	p.work -= work
	return p.work > 0
}

// A witness is a real run that answers a query.
type witness struct {
	path  Path
	node  int    // where it ends
	unmet []term // of the query's excuse
}

// find returns a shortest run that answers the query, or nil.
func (p *prover) find(q query) (*witness, error) {
	p.live = make([]set, p.uses(len(p.edges)))
	for _, t := range q.excuse {
		p.follow(t.fact, q)
	}
	for {
		moves, found := p.search(q)
		var w *witness
		var blamed []int
		if found {
			w, blamed = p.replay(moves, q.excuse)
		}
		if p.work <= 0 {
			return nil, ErrTooHard
		}
		if len(blamed) == 0 {
			return w, nil
		}
		for _, v := range blamed {
			p.follow(v, q)
		}
	}
}

func (p *prover) follow(v int, q query) {
	if p.live[v] != nil || !p.spend(len(p.nodes)) {
		return
	}
	if v >= len(p.facts) {
		p.live[v] = p.upstream([]int{p.edges[v-len(p.facts)].from}, anyEdge)
		return
	}
	keeps := func(n int) bool { return !slices.Contains(p.nodes[n].changes, v) }
	needs := slices.DeleteFunc(slices.Clone(p.facts[v].readers), func(n int) bool { return !keeps(n) })
	if slices.ContainsFunc(q.excuse, func(t term) bool { return t.fact == v }) {
		needs = append(needs, p.where(func(n int) bool { return q.stops || q.bad(phases-1, n) })...)
	}
	p.live[v] = p.upstream(needs, func(e *edge) bool { return e.failure || keeps(e.from) })
}

// A state is a run as it enters a node.
type state struct {
	node, phase int
	values      values
}

// search explores breadth first, so the first bad state ends a shortest run.
func (p *prover) search(q query) (moves []move, found bool) {
	type visit struct {
		state
		parent, edge int
	}
	queue := make([]visit, 1, len(p.nodes))
	seenBare, seen := make([]bool, len(p.nodes)*phases), map[state]bool{}
	seenBare[start*phases] = true
	p.spend(len(p.nodes) / 8)

	var at int
	emit := func(mv move, v values) {
		s := state{mv.to, queue[at].phase, p.forget(v, mv.to)}
		if q.next != nil {
			s.phase = q.next(s.phase, mv)
		}
		switch bare := s.node*phases + s.phase; {
		case s.phase == safe:
			return
		case s.values == "":
			if seenBare[bare] {
				return
			}
			seenBare[bare] = true
		case !p.spend(keptCost+len(s.values)/entrySize) || seen[s]:
			return
		default:
			seen[s] = true
		}
		queue = append(queue, visit{s, at, mv.edge})
	}
	for ; at < len(queue) && p.spend(1); at++ {
		s := queue[at].state
		if q.bad(s.phase, s.node) && !p.excused(s.values, q.excuse) {
			for ; at > 0; at = queue[at].parent {
				moves = append(moves, move{queue[queue[at].parent].node, queue[at].node, queue[at].edge})
			}
			slices.Reverse(moves)
			return moves, true
		}
		p.leave(s, q.stops, emit)
	}
	return nil, false
}

func (p *prover) excused(v values, excuse []term) bool {
	return len(excuse) > 0 && !slices.ContainsFunc(excuse, func(t term) bool { return p.get(v, t.fact) != truth(t.want) })
}

// leave emits every move out of a state, with the values that go with it.
func (p *prover) leave(s state, stops bool, emit func(move, values)) {
	if s.node == end {
		return
	}
	n, after := &p.nodes[s.node], s.values
	for _, f := range n.changes {
		if p.live[f] != nil {
			after = p.put(after, f, either)
		}
	}
	// open holds the cases in which no edge so far was taken.
	open := []values{after}
	for _, id := range n.out {
		mv := move{s.node, p.edges[id].to, id}
		switch {
		case !p.spend(1):
			return
		case p.edges[id].failure:
			emit(mv, s.values)
		case p.foreign:
			emit(mv, after)
		default:
			open = p.try(mv, open, emit)
		}
	}
	if stops && s.node == p.last {
		emit(move{s.node, end, stop}, after)
	} else if stops {
		emit(move{s.node, p.last, stop}, after)
	}
}

// try emits the move in the cases where its edge can be taken, and returns the
// cases in which it can be passed over.
func (p *prover) try(mv move, cases []values, emit func(move, values)) (rest []values) {
	e, uses := &p.edges[mv.edge], p.uses(mv.edge)
	counted := p.live[uses] != nil
	// What is not followed may always be what closes the edge.
	loose := e.max > 0 && !counted || slices.ContainsFunc(e.guard, func(t term) bool { return p.live[t.fact] == nil })
	for _, v := range cases {
		open := !counted || p.get(v, uses) < e.max
		for _, t := range e.guard {
			if !open || p.live[t.fact] == nil {
				continue
			}
			if p.get(v, t.fact) == either && p.spend(keptCost+len(v)/entrySize) {
				if !loose {
					rest = append(rest, p.put(v, t.fact, truth(!t.want)))
				}
				v = p.put(v, t.fact, truth(t.want))
			}
			open = p.get(v, t.fact) == truth(t.want)
		}
		switch {
		case !p.spend(1):
			return nil
		case open && counted:
			emit(mv, p.put(v, uses, p.get(v, uses)+1))
		case open:
			emit(mv, v)
		case !loose:
			rest = append(rest, v)
		}
	}
	if loose {
		return cases
	}
	return rest
}
