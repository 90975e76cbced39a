package nodes

import (
	"context"
	"fmt"
	"strings"

	"github.com/sluice/sluice/graph"
)

// quote drafts the answer from the corpus's own sentences, best first.
func (o Options) quote(_ context.Context, s *State, step *graph.Step) error {
	s.draft.model = modelExtractive
	for _, q := range s.quotes {
		text := q.Plain
		if strings.TrimSpace(text) == "" {
			text = q.Text
		}
		s.draft.claims = append(s.draft.claims, claim{strings.TrimRight(text, " \t\r\n"), q})
	}
	if !step.Is(hit) {
		s.Notices = append(s.Notices, fmt.Sprintf(
			"These are the nearest sentences, and may not answer the question: %s.", o.Compare(s.Found.Evidence)))
	}
	return nil
}
