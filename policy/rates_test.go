package policy

import (
	flags "flag"
	"os"
	"slices"
	"strings"
	"testing"
)

// These tests log the figures in docs/grounding.md. The rules are developed on
// half 0 of each set, and reported on half 1.
var development = flags.Bool("development", false, "measure the development half, and list its mistakes")

func half() int {
	if *development {
		return 0
	}
	return 1
}

// measure counts a sentence as passing only if nothing of it is withheld.
func measure(t *testing.T, cases []trialCase) tally {
	t.Parallel()
	counts := tally{}
	var read *evidence
	for i, c := range cases {
		if i == 0 || c.question != cases[i-1].question || c.passages[1].Text != cases[i-1].passages[1].Text {
			read = newEvidence(c.question, c.passages)
		}
		g := &Guard{evidence: read}
		got := append(g.Write(c.text+" [2]"), g.Close()...)
		withheld := slices.IndexFunc(got, func(s Sentence) bool { return s.Fault != "" })
		passed := len(got) > 0 && withheld < 0
		group, _, _ := strings.Cut(c.change, " ")
		switch group {
		case "":
			counts.add(passed, "faithful", "faithful, "+c.kind)
		case "negation":
			counts.add(passed, group, c.change, group+", "+c.kind)
		case "other":
			counts.add(passed, c.change)
		default:
			counts.add(passed, "swapped", "swapped "+group, "swapped by sort, "+c.change, "swapped "+group+", "+c.kind)
		}
		if *development && passed != (c.change == "") {
			t.Logf("MISS %s/%s %v: %s %s\n\t%s", c.kind, c.change, got[max(0, min(withheld, len(got)-1)):], c.question, c.text, c.passages[1].Text)
		}
	}
	t.Log(counts)
	return counts
}

func TestMeasureGroundingOnSQuAD(t *testing.T) {
	counts := measure(t, makeCases(t, "squad", half()))
	if counts.rate("faithful") < 0.95 || counts.rate("swapped") > 0.10 || counts.rate("swapped within") > 0.10 || counts.rate("negation") > 0.10 {
		t.Error("want at least 95% of faithful sentences to pass, and at most 10% of altered ones")
	}
}

func TestMeasureGroundingOnXQuAD(t *testing.T) {
	// Chinese marks no names, so most swapped ones look like rewordings.
	for set, most := range map[string]float64{"xquad-de": 0.12, "xquad-zh": 0.3} {
		t.Run(set, func(t *testing.T) {
			counts := measure(t, makeCases(t, set, half()))
			if counts.rate("faithful") < 0.9 || counts.rate("swapped") > most {
				t.Errorf("want at least 90%% of faithful sentences to pass, and at most %v of those with a swap", most)
			}
		})
	}
}

func TestMeasureGroundingOnRewordings(t *testing.T) {
	data, err := os.ReadFile("testdata/reworded.txt")
	if err != nil {
		t.Fatal(err)
	}
	var a article
	var answers [][]string
	for block := range strings.SplitSeq(string(data), "\n\n") {
		if lines := strings.Split(strings.TrimSpace(block), "\n"); strings.HasPrefix(block, "= ") {
			a.paragraphs, answers = append(a.paragraphs, newPassage(lines[0][2:], lines[1])), append(answers, lines[2:])
		}
	}
	m := &maker{random: seeded(), articles: []article{a}}
	for i := half(); i < len(answers); i += 2 {
		for _, line := range answers[i] {
			question, text, _ := strings.Cut(line[2:], "? ")
			c := trialCase{question: question + "?", passages: a.around(i)}
			if line[0] == '+' {
				m.add(c, "reworded", text, text)
			} else {
				c.change, c.text = "other wrong answers", text
				m.cases = append(m.cases, c)
			}
		}
	}
	if counts := measure(t, m.cases); counts.rate("faithful") < 0.75 || counts.rate("swapped") > 0.2 {
		t.Error("want at least 75% of rewordings to pass, and at most 20% of those with a swap")
	}
}
