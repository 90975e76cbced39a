package index

import (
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
