package nodes

import (
	"context"
	"fmt"
	"math"

	"github.com/sluice/sluice/graph"
)

// route judges the search. The edges decide what follows from that.
func (o Options) route(_ context.Context, s *State, step *graph.Step) error {
	step.Set(hit, len(s.Found.Chunks) > 0 && o.Enough(s.Found.Evidence))
	step.Set(quotable, len(s.Found.Quotes) > 0)
	return nil
}

// Enough reports whether a question with this evidence is a hit.
func (o Options) Enough(evidence float64) bool { return evidence >= o.Threshold }

// Compare puts evidence beside the threshold, as a clause for the user.
func (o Options) Compare(evidence float64) string {
	shown := fmt.Sprintf("%.2f", evidence)
	if o.Enough(math.Round(evidence*100)/100) != o.Enough(evidence) {
		shown = fmt.Sprint(evidence) // rounding would put it on the wrong side
	}
	return fmt.Sprintf("the evidence is %s, and an answer needs %v", shown, o.Threshold)
}
