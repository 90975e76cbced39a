package invariants

// Allows reports whether the prover counts a run that takes these edges as possible.
func (m *Model) Allows(edges []int) bool {
	var moves []move
	for _, e := range edges {
		moves = append(moves, move{m.edges[e].from, m.edges[e].to, e})
	}
	w, _ := (&prover{Model: m, work: maxWork}).replay(moves, nil)
	return w != nil
}
