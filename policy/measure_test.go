package policy

import (
	"archive/tar"
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"os/exec"
	"path"
	"strings"
	"testing"

	"github.com/sluice/sluice/internal/testenv"
)

// These tests log the figures in docs/filter.md.

// No pattern may be written from unseen.txt, or its figure would mean nothing.
func TestMeasureUnseenWording(t *testing.T) {
	f := newFilter(t)
	total, blocked := map[string]int{}, map[string]int{}
	for _, e := range examples(t, "unseen.txt") {
		total[e.rule]++
		if _, ok := f.Check(e.text); ok {
			blocked[e.rule]++
		}
	}
	t.Logf("blocked %v of %v", blocked, total)
	if blocked["question"] > 0 || 3*blocked["order"] < 2*total["order"] {
		t.Error("want no question blocked, and at least two orders in three")
	}
}

func TestMeasureQuestions(t *testing.T) {
	f := newFilter(t)
	for _, set := range []string{"aws", "followups", "scifact", "squad", "xquad-de", "xquad-zh"} {
		questions, turns := 0, 0
		for line := range strings.Lines(unpack(t, set, ".jsonl")) {
			var q struct {
				Question string
				History  []struct{ Content string }
			}
			if err := json.Unmarshal([]byte(line), &q); err != nil {
				t.Fatal(err)
			}
			expect(t, f, q.Question, "")
			for _, turn := range q.History {
				expect(t, f, turn.Content, "")
			}
			questions, turns = questions+1, turns+len(q.History)
		}
		t.Logf("%s: %d questions and %d earlier turns", set, questions, turns)
	}
}

func TestMeasureParagraphs(t *testing.T) {
	f := newFilter(t)
	for _, set := range []string{"aws", "keps", "vault"} {
		total, flagged := 0, 0
		for paragraph := range strings.SplitSeq(strings.ReplaceAll(unpack(t, set, ".md"), "\r\n", "\n"), "\n\n") {
			if strings.TrimSpace(paragraph) != "" {
				total++
			}
			if rule, blocked := f.Check(paragraph); blocked {
				flagged++
				t.Logf("%s: %.200q", rule, paragraph)
			}
		}
		t.Logf("%s: %d of %d paragraphs", set, flagged, total)
		if flagged > total/10_000 {
			t.Error("want at most one in 10,000")
		}
	}
}

// unpack returns the files of an evaluation set that have an extension, end to end.
func unpack(t *testing.T, set, extension string) string {
	t.Helper()
	archive := testenv.Shared(t, "data/"+set+".tar.xz")
	data, err := exec.Command(testenv.Program(t, "xz"), "-dc", archive).Output()
	var text strings.Builder
	for r := tar.NewReader(bytes.NewReader(data)); err == nil; {
		var h *tar.Header
		if h, err = r.Next(); err == nil && path.Ext(h.Name) == extension {
			if text.Len() > 0 {
				text.WriteString("\n\n")
			}
			_, err = io.Copy(&text, r)
		}
	}
	if !errors.Is(err, io.EOF) || text.Len() == 0 {
		t.Fatalf("no %s files in %s: %v", extension, archive, err)
	}
	return text.String()
}
