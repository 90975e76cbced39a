package invariants

import (
	"strings"

	"github.com/sluice/sluice/graph"
)

// A Result says whether a rule holds.
type Result struct {
	Rule  Rule // with its Name filled in
	Holds bool
	// Path is a shortest run that breaks the rule, up to the point where it does.
	Path Path
	// Note says how Path breaks the rule. Where the rule holds, it says what
	// limits the claim, if anything does.
	Note string
}

// A Path is a run, from [graph.Start].
type Path []Hop

// A Hop is one node of a Path, and how the run came to it.
type Hop struct {
	Node string
	// Facts made the run take this edge, and not an earlier one.
	Facts graph.Guard
	// How is "failure", "stop" or "resume", or empty for a plain edge.
	How string
}

// Nodes lists the path's nodes. It is never nil.
func (p Path) Nodes() []string {
	names := make([]string, len(p))
	for i, h := range p {
		names[i] = h.Node
	}
	return names
}

// String draws the path, such as "__start__ -> gate -[!consent]-> cloud".
func (p Path) String() string {
	var b strings.Builder
	for i, h := range p {
		label := h.How
		if label != "" && len(h.Facts) > 0 {
			label += ", "
		}
		if label += h.Facts.String(); label != "" {
			b.WriteString(" -[" + label + "]-> ")
		} else if i > 0 {
			b.WriteString(" -> ")
		}
		b.WriteString(h.Node)
	}
	return b.String()
}
