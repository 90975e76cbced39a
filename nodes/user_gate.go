package nodes

import (
	"context"

	"github.com/sluice/sluice/graph"
)

const (
	noProvider      = "No cloud provider is available, so nothing left this machine."
	offerBestEffort = "The answer is not in your documents. The local model can try from what it knows, unchecked; nothing is sent to a cloud. " +
		"For that, send the question again with user_confirmed_online set to false."
)

// userGate is where a question goes that the corpus is not to answer. With no
// provider, the only choice is whether a local model should try by itself.
func userGate(_ context.Context, s *State, step *graph.Step) error {
	switch {
	case step.Is(wantsCloud):
		s.draft.refusal = noProvider + " Leave out the route to be answered from your documents."
		return nil
	case s.unclear != "":
		s.draft.refusal = s.unclear
		return nil
	}
	s.draft.refusal = "The answer is not in your documents."
	if s.Consents {
		s.notice(noProvider)
	}
	switch {
	case s.Fault != nil: // the model has had its try
	case !s.Decided:
		if step.Is(hasModel) && s.down == nil {
			s.Offer = offerBestEffort
		}
	case step.Is(hasModel):
		step.Set(declined, true)
	case !s.Consents:
		s.notice("There is no local model to give a best-effort answer.")
	}
	return nil
}
