package nodes

import (
	"slices"
	"strings"
	"testing"

	"github.com/sluice/sluice/graph"
)

func TestNewRefusesATableThatBreaksARule(t *testing.T) {
	sound := edges
	t.Cleanup(func() { edges = sound })
	// This compiles, but lets a quote past guard_input.
	edges = append([]graph.Edge{{From: nodeRoute, To: nodeQuote, When: graph.When(hit, wantsCorpus)}}, slices.Clone(sound)...)
	if _, err := Topology(); err != nil {
		t.Fatal(err)
	}
	if _, err := New(Options{}); err == nil || !strings.Contains(err.Error(), "I1") {
		t.Errorf("error %v, want one that names I1", err)
	}
}
