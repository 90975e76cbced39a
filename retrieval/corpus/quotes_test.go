package corpus

import (
	"strings"
	"testing"

	"github.com/sluice/sluice/retrieval"
)

func TestWhatIsQuoted(t *testing.T) {
	f := start(t, Options{}, map[string]string{
		"Pancakes.md":   "#breakfast\n\n## Ingredients\n\n- two eggs\n- flour\n- milk\n\n## Method\n\nWhisk and fry.\n",
		"2023-04-18.md": "[[2023-04-17|before]] | [[2023-04-19|after]]\n\n## Log\n\nPainted the fence.\n\n```sh\nls\n```\n",
		"tickets.md":    "See JOB-5512.\n",
		"job.md":        "JOB-5512 failed on a full disk.\n",
		"home/Wi-Fi.md": "The key is on the fridge.\n",
		"bins.md":       "The bin goes out on the first day of the week.\n",
		"de.md":         "Die Nebenkosten sind in der Warmmiete nicht enthalten, und ich bin froh.\n",
	})
	for question, want := range map[string]string{
		"ingredients for pancakes":     "two eggs\nflour\nmilk",
		"What did I do on 2023-04-18?": "Painted the fence.\nls",
		"painted fence":                "Painted the fence.",
		"JOB-5512":                     "JOB-5512 failed on a full disk.",
		"wifi":                         "The key is on the fridge.",
		"bin day":                      "The bin goes out on the first day of the week.",
		"Sind die Nebenkosten in der Miete enthalten?": "Die Nebenkosten sind in der Warmmiete nicht enthalten, und ich bin froh.",
		"JOB-5513 failed on a full disk":               "",
	} {
		r := f.ask(question)
		if _, got := answer(r); got != want {
			t.Errorf("%q is answered by %q at %.2f, want %q", question, got, r.Evidence, want)
		}
	}
	if _, err := f.Search(t.Context(), retrieval.Query{Text: "fence", Scope: []string{".."}}); err == nil || !strings.Contains(err.Error(), "scope") {
		t.Errorf("a scope above the corpus gave %v", err)
	}
}
