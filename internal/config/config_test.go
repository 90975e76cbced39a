package config

import (
	"testing"

	"github.com/sluice/sluice/retrieval"
)

func TestDefaultEvidenceIsTheCorpusThreshold(t *testing.T) {
	if got := Default().Retrieval.MinEvidence; got != retrieval.Threshold {
		t.Errorf("config.yaml has min_evidence %v, and retrieval.Threshold is %v", got, retrieval.Threshold)
	}
}
