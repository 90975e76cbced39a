package nodes

import (
	"context"

	"github.com/sluice/sluice/graph"
)

const noProvider = "No cloud provider is available, so nothing left this machine."

// userGate is where a question goes that the corpus is not to answer. With no
// provider there is nothing for the user to choose, so it only says why.
func userGate(_ context.Context, s *State, step *graph.Step) error {
	if step.Is(wantsCloud) {
		s.draft.refusal = noProvider + " Leave out the route to be answered from your documents."
		return nil
	}
	s.draft.refusal = "The answer is not in your documents."
	if s.Consents {
		s.Notices = append(s.Notices, noProvider)
	}
	return nil
}
