package corpus

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/sluice/sluice/retrieval"
)

func TestFiltersApplyBeforeTopK(t *testing.T) {
	files := map[string]string{
		"work/a.md":            "A long and wandering note that mentions the budget once, among other things.",
		"workshop/a.md":        "budget",
		"tagged.md":            "---\ntags: [Money/Home]\n---\nA long and wandering note that mentions the budget once.",
		"dated.md":             "---\ndate: 2021-05-31\n---\nA long and wandering note that mentions the budget once.",
		"daily/2021-06-01.md":  "A long and wandering note that mentions the budget once.",
		"words/in-order.md":    "A long and wandering note on the rolling\nbudget, once.",
		"words/other-order.md": "budget rolling budgets",
	}
	for i := range 200 {
		files[fmt.Sprintf("noise/%d.md", i)] = "budget rolling. Budgets, budget."
	}
	f := start(t, Options{}, files)
	day := func(d int) time.Time { return time.Date(2021, 5, d, 0, 0, 0, 0, time.Local) }
	for want, q := range map[string]retrieval.Query{
		"work/a.md":           {Text: "budget", Scope: []string{"./work/"}},
		"tagged.md":           {Text: "budget", Tags: []string{"#money"}},
		"dated.md":            {Text: "budget", After: day(31), Before: day(32)},
		"daily/2021-06-01.md": {Text: "budget in June 2021"},
		"words/in-order.md":   {Text: `"Rolling budget"`, Scope: []string{"words"}},
	} {
		if got := sources(f.find(q)); !slices.Equal(got, []string{want}) {
			t.Errorf("%+v found %v, want only %s", q, got, want)
		}
	}
	if got := sources(f.ask("budget #money/home")); !slices.Equal(got, []string{"tagged.md"}) {
		t.Errorf("a tag in the question found %v", got)
	}
	if got := sources(f.ask(`"on the"`)); !slices.Equal(got, []string{"words/in-order.md"}) {
		t.Errorf("a phrase of stop words found %v", got)
	}
	if r := f.ask(`"budget wandering"`); r.Evidence >= retrieval.Threshold || !said(r.Notices, "No passage has exactly") {
		t.Errorf("a phrase that is nowhere: %v, %v", r.Evidence, r.Notices)
	}

	_, err := f.Search(t.Context(), retrieval.Query{Text: "budget", Scope: []string{"wor"}})
	if e, ok := errors.AsType[*retrieval.Error](err); !ok || e.Kind != retrieval.BadQuery {
		t.Errorf("a mistyped scope gave %v", err)
	}
}

func TestADateInAQuestion(t *testing.T) {
	f := start(t, Options{}, map[string]string{
		"march.md":   "---\ndate: 2022-03-09\n---\nWe chose the oak floor.",
		"july.md":    "---\ndate: 2022-07-20\n---\nWe chose the pine floor after all.",
		"history.md": "The mill burned down in March 2022.",
		"fresh.md":   "The plumber came.",
		"tax.md":     "Shares that were bought are taxed when sold.",
	})
	for source, daysAgo := range map[string]int{"fresh.md": 1, "history.md": 900, "tax.md": 900} {
		then := time.Now().AddDate(0, 0, -daysAgo)
		check(t, os.Chtimes(f.path(source), then, then))
	}
	check(t, f.Refresh(t.Context()))
	for question, want := range map[string]string{
		"the floor we chose in March 2022":         "march.md",
		"the floor we chose since 2022-04":         "july.md",
		"What did I write in July 2022?":           "july.md",
		"What burned down in March 2022?":          "history.md",
		"What did I write last week?":              "fresh.md",
		"Are shares bought yesterday taxed?":       "tax.md",
		"the floor we chose in October 2022":       "",
		"the floor we chose in the past two weeks": "",
	} {
		r, got := f.ask(question), ""
		if r.Evidence >= retrieval.Threshold {
			got = r.Chunks[r.Quotes[0].Chunk].Source
		}
		if got != want {
			t.Errorf("%q was answered from %q, want %q (%v)", question, got, want, r.Notices)
		}
	}
}

func TestOneLongFileCannotFloodTheResults(t *testing.T) {
	files := map[string]string{"long.md": strings.Repeat("## Compost\n\nTurn the compost heap. Compost needs air.\n\n", 300)}
	for i := range 5 {
		files[fmt.Sprintf("short%d.md", i)] = fmt.Sprintf("Bed %d gets a barrow from the compost heap in spring.", i)
		files[fmt.Sprintf("other%d.md", i)] = "Nothing of the kind."
	}
	if got := sources(start(t, Options{}, files).ask("compost heap")); len(got) != 6 {
		t.Errorf("the first ten passages are from %v", got)
	}
}
