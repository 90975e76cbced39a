package index

import (
	"strings"
	"testing"
	"time"

	"github.com/sluice/sluice/retrieval/markdown"
)

func TestANameDatesANoteBeforeItsFolderDoes(t *testing.T) {
	for source, want := range map[string]string{"2023-01-01 Move/5 March 2024.md": "2024-03-05", "2023-01-01 Move/boxes.md": "2023-01-01"} {
		if got := NewDocument(File{Source: source}, markdown.Note{}).Date.Format(time.DateOnly); got != want {
			t.Errorf("%s: %s", source, got)
		}
	}
}

func TestADatedHeadingNamesItsMonth(t *testing.T) {
	note, err := markdown.Parse("## 2026-10-06\nBudget.\n## Later\nNothing.")
	if err != nil {
		t.Fatal(err)
	}
	if stems := NewDocument(File{Source: "log.md"}, note).stems; !strings.Contains(stems[0], "octob") || strings.Contains(stems[1], "octob") {
		t.Errorf("%q", stems)
	}
}
