package nodes_test

import (
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/sluice/sluice/internal/config"
	"github.com/sluice/sluice/internal/llm/llmtest"
	"github.com/sluice/sluice/nodes"
	"github.com/sluice/sluice/retrieval"
)

func TestWhichNoteIsSummarised(t *testing.T) {
	g := build(t, nodes.Options{Corpus: notes(t, map[string]string{
		"ops/backup.md":          backupNote,
		"ops/plan.md":            "We move the racks in May.\n",
		"home/plan.md":           "We paint the kitchen in June.\n",
		"home/Café Menu 2024.md": "---\ntags: [food]\n---\n# Lunch ideas\n\nSoup is served on Monday.\n",
	})}, config.LocalLLM{Provider: "none"})
	user := func(texts ...string) (history []retrieval.Turn) {
		for _, text := range texts {
			history = append(history, retrieval.Turn{Role: "user", Content: text}, retrieval.Turn{Role: "assistant", Content: "So it is."})
		}
		return history
	}
	const ordinary = "an ordinary question"
	type query = retrieval.Query
	for _, c := range []struct {
		query
		want string // a source, ordinary, or a part of the refusal
	}{
		{query{Text: "Summarise ops/backup.md"}, "ops/backup.md"},
		{query{Text: "Can you summarize `backup.md`, please?"}, "ops/backup.md"},
		{query{Text: `tl;dr .\ops\plan.md`}, "ops/plan.md"},
		{query{Text: "Give me a short summary of the backup note in three bullet points."}, "ops/backup.md"},
		{query{Text: "What is backup.md about?"}, "ops/backup.md"},
		{query{Text: "summarise the note in café menu 2024.md"}, "home/Café Menu 2024.md"},
		{query{Text: "Summarise Lunch ideas"}, "home/Café Menu 2024.md"},
		{query{Text: "Summarise my note about the kitchen"}, "home/plan.md"},
		{query{Text: "Summarise plan.md"}, "any of home/plan.md, ops/plan.md"},
		{query{Text: "Summarise plan.md", Scope: []string{"home"}}, "home/plan.md"},
		{query{Text: "Summarise ops/plan.md", Scope: []string{"home"}}, "No note that matches"},
		{query{Text: "Summarise taxes.md"}, "No note that matches"},
		{query{Text: "Summarise this note"}, "not clear which note"},
		{query{Text: "Summarise this note", Scope: []string{"ops"}}, "not clear which note"},
		{query{Text: "Summarise this note for a new colleague", Scope: []string{"./ops/plan.md"}}, "ops/plan.md"},
		{query{Text: "summarise", Scope: []string{"ops/plan.md"}}, "ops/plan.md"},
		{query{Text: "Summarise that note.", History: user("When is soup served?", howLong)}, "ops/backup.md"},
		{query{Text: "Now summarise it in one line", History: user("Summarise home/plan.md", "Summarise it")}, "home/plan.md"},
		{query{Text: "Summarise it", History: user(howLong, "Who won the cup?")}, "not clear which note"},
		{query{Text: "Summarise how long backups are kept"}, ordinary},
		{query{Text: "Summary tables: where are they?"}, ordinary},
		{query{Text: "How do I summarise a note?"}, ordinary},
	} {
		r := try(t.Context(), t, g, nodes.Request{Query: c.query}, nil)
		must(t, r.err)
		got := ordinary
		if strings.Contains(fmt.Sprint(r.Notices), "not a written summary") {
			got = r.Citations[0].Source
		} else if r.Found.Mode == retrieval.None && !strings.Contains(r.Answer, "not in your documents") {
			got = r.Answer
		}
		if got != c.want && (r.Grounded || !strings.Contains(got, c.want)) {
			t.Errorf("%q: got %q, want %q", c.Text, got, c.want)
		}
	}
}

func longNote(sections int) (text string) {
	for i := range sections {
		text += fmt.Sprintf("## Part\n\n### Room %d\n\n", i) + filler(fmt.Sprint("no", i))
	}
	return text
}

func TestOutlineSpansTheNote(t *testing.T) {
	r := ask(t, nodes.Options{Corpus: notes(t, map[string]string{"long.md": longNote(30)})}, config.LocalLLM{Provider: "none"}, asking("Summarise long.md"))
	if !r.Grounded || len(r.Citations) != 8 || !strings.HasPrefix(r.Answer, "The no0 shelf") || !strings.HasSuffix(r.Answer, "The no29 shelf is dusted weekly. [8]") {
		t.Errorf("answer %q", r.Answer)
	}
}

func TestSummaryReadsTheWholeNoteInParts(t *testing.T) {
	shelf := regexp.MustCompile(`The no\d+ shelf is dusted weekly`)
	o := nodes.Options{Corpus: notes(t, map[string]string{"long.md": longNote(12), "huge.md": longNote(200)})}
	server := llmtest.Llama(t)
	server.SetContext(2048)
	server.Answer(func(r llmtest.Request) llmtest.Reply {
		return llmtest.Reply{Text: shelf.FindString(r.Messages[1].Content) + " [1]."}
	})
	r := ask(t, o, server.Config(), asking("Summarise long.md"))
	parts := len(server.Requests())
	if read := shelf.FindAllString(prompts(server), -1); len(read) != 12 || parts < 2 {
		t.Errorf("%d prompts held %q", parts, read)
	}
	if r.ModelUsed != "local" || len(r.Citations) != parts || strings.Count(r.Answer, "\n\n") != parts-1 || len(r.Notices) > 0 {
		t.Errorf("answer %q, notices %q", r.Answer, r.Notices)
	}

	r = ask(t, o, server.Config(), asking("Summarise huge.md"))
	if sent := len(server.Requests()) - parts; sent != 16 || !r.Grounded {
		t.Errorf("%d prompts, answer %q", sent, r.Answer)
	}
	r.says(t, "The summary stops before huge.md:")
}
