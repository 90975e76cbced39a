package eval

import (
	"fmt"
	"math"
)

// minSide is the fewest questions of each side that a threshold is fitted to.
const minSide = 10

// Suggestion is a value for retrieval.min_evidence, with the error rates that it
// gives on the same questions. If Threshold is nil, Note says why.
type Suggestion struct {
	Threshold *float64 `json:"threshold"`
	Refused   *Mean    `json:"answerable_refused"`
	Passed    *Mean    `json:"unanswerable_passed"`
	Note      string   `json:"note"`
}

// suggest finds the threshold with the least sum of the two error rates, so that
// the numbers of each kind of question do not sway it. It tries 0.01 to 0.99:
// finer steps would only fit noise.
func suggest(outcomes []outcome, current float64) Suggestion {
	var yes, no int
	for _, o := range outcomes {
		if o.kind == answerable {
			yes++
		} else {
			no++
		}
	}
	if yes < minSide || no < minSide {
		return Suggestion{Note: fmt.Sprintf(`A threshold needs at least %d answerable questions and %[1]d with "kind": "unanswerable", and there are %d and %d.`, minSide, yes, no)}
	}

	// The cost is the sum of the rates times yes*no, so that ties are exact.
	at := func(threshold float64) (s Suggestion, cost int) {
		s.Threshold = &threshold
		for _, o := range outcomes {
			if passes := o.gated && o.evidence >= threshold; o.kind == answerable {
				s.Refused = s.Refused.withShare(!passes)
			} else {
				s.Passed = s.Passed.withShare(passes)
			}
		}
		return s, s.Refused.Count()*no + s.Passed.Count()*yes
	}
	var best []Suggestion
	least := math.MaxInt
	for hundredths := 1; hundredths < 100; hundredths++ {
		s, cost := at(float64(hundredths) / 100)
		if cost < least {
			best, least = nil, cost
		}
		if cost == least {
			best = append(best, s)
		}
	}
	if least >= yes*no {
		return Suggestion{Note: "No threshold tells these answerable questions from the others. Check the labels, and that this is their corpus."}
	}
	if s, cost := at(current); cost <= least {
		s.Note = "No other threshold does better on these questions."
		return s
	}
	s := best[len(best)/2] // the middle has the most room on both sides
	s.Note = fmt.Sprintf("It is fitted to these %d questions, so expect it to do somewhat worse on others.", len(outcomes))
	return s
}
