package graph

import "slices"

// A Topology is a compiled graph as plain data.
//
// # How a run moves
//
// A run is at one node at a time, and holds a value for each fact and a count of
// uses for each edge.
//
//  1. It begins at [Start]. Each of Inputs has the value that the caller chose,
//     and every other fact is false.
//  2. A node succeeds or fails. If it succeeds, each fact in its Sets may have
//     either value, and no other fact has changed. If it fails, no fact has
//     changed. Either way it may have had any of its Effects, and no others.
//     Retries are inside this one visit, and of its attempts only the last can
//     have taken Egress or Write.
//  3. From Start, or a node that succeeded, the run takes the first edge from
//     there, in the order of Edges, that is not a Failure edge, whose guard
//     holds, and whose Max is 0 or more than its uses so far. There always is one.
//  4. From a node that failed, the run takes its Failure edge. With none, it stops.
//  5. A run may also stop before or after any node: it was cancelled, a node broke
//     its declaration, or a checkpoint could not be saved.
//  6. When a node with Pause succeeds, the run stops. It may be resumed, at most
//     once. A resume is an entry point: each of that node's Answers takes the
//     value that the caller chose, the other facts and the counts are as they were
//     at the pause, and rule 3 applies from that node, which does not run again.
//     What Last did at the pause is not carried over.
//  7. A run that stops goes straight to Last, if there is one, and then to [End].
//     Edges does not list these moves. No listed edge but Last's own leads to End
//     when there is a Last, so it runs exactly once for each call of Run, Resume
//     or Fork, and nothing runs after it. A Resume or Fork that is refused runs
//     no node at all.
//
// A fork goes on from a point that a run reached, with the facts and counts that
// it had there, so it adds no path.
//
// # Subgraphs
//
// A subgraph "sub" is flattened. The node "sub" stands for its Start, its nodes
// are "sub/NAME", and the node "sub/__end__" stands for its End and has the edges
// that left "sub". The Failure edge of "sub" is moved to each node inside that has
// none of its own. The ends of a subgraph cannot fail, and get none.
type Topology struct {
	Nodes  []NodeInfo // without Start and End
	Edges  []Edge
	Inputs []Fact
	Last   string // or empty
}

// NodeInfo is what a node declares.
type NodeInfo struct {
	Name string `json:"id"`
	Sets []Fact `json:"sets,omitempty"`
	// Effects includes those of the Arms.
	Effects []Effect `json:"effects,omitempty"`
	// Arms run side by side within a visit to this node, and set no facts.
	Arms    []Arm  `json:"arms,omitempty"`
	Pause   bool   `json:"pause,omitempty"`
	Answers []Fact `json:"answers,omitempty"`
}

// An Arm is what one branch of a [Parallel] node declares.
type Arm struct {
	Name    string   `json:"name"` // "NODE/BRANCH"
	Effects []Effect `json:"effects,omitempty"`
}

// Clone returns a copy that shares nothing with t.
func (t Topology) Clone() Topology {
	t.Nodes, t.Edges, t.Inputs = slices.Clone(t.Nodes), slices.Clone(t.Edges), slices.Clone(t.Inputs)
	for i := range t.Nodes {
		n := &t.Nodes[i]
		n.Sets, n.Effects = slices.Clone(n.Sets), slices.Clone(n.Effects)
		n.Arms, n.Answers = slices.Clone(n.Arms), slices.Clone(n.Answers)
		for j := range n.Arms {
			n.Arms[j].Effects = slices.Clone(n.Arms[j].Effects)
		}
	}
	for i := range t.Edges {
		t.Edges[i].When = slices.Clone(t.Edges[i].When)
	}
	return t
}
