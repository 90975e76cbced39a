package policy

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/clipperhouse/uax29/v2/sentences"

	"github.com/sluice/sluice/internal/terms"
)

// This file makes faithful and altered sentences from SQuAD and XQuAD. It finds
// names and numbers by its own patterns, so that it does not share the guard's blind spots.

// trialCase is one sentence for the guard. The passage that it is about is the second.
type trialCase struct {
	kind, change string // change is empty for a faithful sentence
	question     string
	passages     []Passage
	text         string
}

type article struct {
	file       string
	paragraphs []Passage
}

func (a article) around(i int) []Passage {
	n := len(a.paragraphs)
	return []Passage{a.paragraphs[(i+n-1)%n], a.paragraphs[i], a.paragraphs[(i+1)%n]}
}

var cutShort = regexp.MustCompile(`(?:^|[\s.])(?:[A-Z]|St|Dr|Mr|Jr|v|c|ca|No|bzw|\d\d?)\.$`)

func newPassage(heading, text string) Passage {
	p := Passage{Heading: heading, Text: text}
	for s := sentences.FromString(text); s.Next(); {
		if last := len(p.Sentences) - 1; last >= 0 && cutShort.MatchString(p.Sentences[last]) {
			p.Sentences[last] += " " + strings.TrimSpace(s.Value())
		} else if sentence := strings.TrimSpace(s.Value()); sentence != "" {
			p.Sentences = append(p.Sentences, sentence)
		}
	}
	return p
}

func readArticles(t *testing.T, set string) (articles []article) {
	var title string
	for block := range strings.SplitSeq(unpack(t, set, ".md"), "\n\n") {
		block = strings.TrimSpace(block)
		if heading, ok := strings.CutPrefix(block, "# "); ok {
			title = heading
			articles = append(articles, article{file: strings.ToLower(strings.ReplaceAll(title, " ", "_")) + ".md"})
		} else if block != "" {
			a := &articles[len(articles)-1]
			a.paragraphs = append(a.paragraphs, newPassage(title, block))
		}
	}
	slices.SortFunc(articles, func(a, b article) int { return strings.Compare(a.file, b.file) })
	return articles
}

type squadQuestion struct {
	Question, Kind    string
	Relevant, Answers []string
}

type maker struct {
	set       string
	random    *rand.Rand
	articles  []article
	questions []squadQuestion
	cases     []trialCase
}

// makeCases uses every other article: from the first for half 0, from the second for half 1.
func makeCases(t *testing.T, set string, half int) []trialCase {
	m := &maker{set: set, random: seeded(), articles: readArticles(t, set)}
	for line := range strings.Lines(unpack(t, set, ".jsonl")) {
		var q squadQuestion
		if err := json.Unmarshal([]byte(line), &q); err != nil {
			t.Fatal(err)
		}
		if q.Kind == "answerable" {
			m.questions = append(m.questions, q)
		}
	}
	for i := half; i < len(m.articles); i += 2 {
		a := m.articles[i]
		for j, p := range a.paragraphs {
			for k, s := range p.Sentences {
				if len(s) < 40 {
					continue
				}
				c := trialCase{passages: a.around(j)}
				m.add(c, "verbatim", s, s)
				if short := shorten(s); short != s && len(short) >= 40 {
					m.add(c, "shortened", short, short)
				}
				if set == "squad" && k > 0 && k%2 == 1 {
					joined := "According to the passage, " + lowerFirst(strings.TrimSuffix(shorten(p.Sentences[k-1]), "."), a) + ", and " + lowerFirst(shorten(s), a)
					m.add(c, "joined", joined, joined)
				}
			}
		}
		for _, q := range m.questions {
			if q.Relevant[0] == a.file {
				m.addAnswer(a, q)
			}
		}
	}
	return m.cases
}

func lowerFirst(s string, a article) string {
	first, _, _ := strings.Cut(s, " ")
	lower := strings.ToLower(strings.Trim(first, ","))
	if terms.English.Stop(lower) || slices.ContainsFunc(a.paragraphs, func(p Passage) bool { return strings.Contains(p.Text, " "+lower+" ") }) {
		return strings.ToLower(first) + s[len(first):]
	}
	return s
}

var (
	aside       = regexp.MustCompile(` ?[(（][^()（）]*[)）]|^(?:However|Therefore|Thus|For example|In addition|Also), `)
	laterClause = regexp.MustCompile(`^([^"“„]{40,}?)(?:;|；|，|, (?:and|but|which|while|although|including|with|where|\w+ing|und|aber|die|der|das|was|wobei) ).*`)
)

func shorten(s string) string {
	return laterClause.ReplaceAllString(aside.ReplaceAllString(s, ""), "$1.")
}

// The forms of question that can be turned into a statement by moving words.
var restatements = []struct {
	question  *regexp.Regexp
	statement string
}{
	{regexp.MustCompile(`^(?:When|(?:In )?[Ww]hat year) (did|was|were) (.+) (\w+)$`), "$2 $1 $3 in %s."},
	{regexp.MustCompile(`^Where (did|was|were|is|are) (.+) (\w+)$`), "$2 $1 $3 at %s."},
	{regexp.MustCompile(`^(?:What|Who) (is|was|are|were) ((?:the|an?|one|another) .+)$`), "$2 $1 %s."},
	{regexp.MustCompile(`^(?:What|Who|Which|How many|How much)(?: \w+){0,3}? (did|does|do) (.+) (\w+)$`), "$2 $1 $3 %s."},
	{regexp.MustCompile(`^How many (.+)$`), "%s $1."},
	{regexp.MustCompile(`^(?:What|Who|Which)(?: \w+){0,3}? ((?:is|was|are|were|has|had|have|can|\w+ed) .+)$`), "%s $1."},
	{regexp.MustCompile(`^(?:Wer|Was) (.+)$`), "%s $1."},
	{regexp.MustCompile(`^(?:Wann|Wo|In welchem Jahr) (.+)$`), "%s $1."},
	{regexp.MustCompile(`^(.*?)(?:什么时候|什么|多少|哪一年|哪里|谁)(.*)$`), "${1}%s${2}。"},
}

// addAnswer restates a question with its answer, about the paragraph that has the answer and most of its words.
func (m *maker) addAnswer(a article, q squadQuestion) {
	answer, best, most := q.Answers[0], -1, 0
	for i, p := range a.paragraphs {
		shared := 0
		for _, t := range terms.Split(nil, q.Question) {
			if !terms.English.Stop(t.Text) && strings.Contains(p.Text, t.Written) {
				shared++
			}
		}
		if shared > most && len(answer) > 1 && strings.Contains(p.Text, answer) {
			best, most = i, shared
		}
	}
	if best < 0 {
		return
	}
	c := trialCase{question: q.Question, passages: a.around(best)}
	m.add(c, "answer alone", answer+".", answer)
	question := strings.TrimRight(q.Question, "?？ ")
	for _, r := range restatements {
		if r.question.MatchString(question) {
			m.add(c, "restated", strings.Replace(r.question.ReplaceAllString(question, r.statement), "%s", answer, 1), answer)
			return
		}
	}
}

var (
	aNumber = regexp.MustCompile(`\b\d+(?:[.,]\d+)*\b|\b(?:two|three|four|five|six|seven|eight|nine|ten)\b`)
	aYear   = regexp.MustCompile(`^(?:1\d|20)\d\d$`)
	aMonth  = regexp.MustCompile(`\b(?:January|February|March|April|May|June|July|August|September|October|November|December)\b`)
	aName   = regexp.MustCompile(`\p{Lu}[\pL]+(?:[ -]\p{Lu}[\pL]+)*`)
	inList  = regexp.MustCompile(`^(?:,? (?:and|or|und|oder) |, |、|和)(?:the )?$`)
)

// facts returns what can be swapped in text, by sort. German has capitals on all
// nouns, so those count as names. In Chinese, short answers to the questions do.
func (m *maker) facts(text string, p Passage) map[string][]string {
	found := map[string][]string{"month": aMonth.FindAllString(text, -1)}
	for _, n := range aNumber.FindAllString(text, -1) {
		sort := "number"
		if !isDigit(n[0]) && strings.HasPrefix(m.set, "xquad") {
			continue
		}
		if aYear.MatchString(n) {
			sort = "year"
		}
		found[sort] = append(found[sort], n)
	}
	for _, n := range aName.FindAllString(text, -1) {
		first, _, _ := strings.Cut(n, " ")
		inside := slices.ContainsFunc(p.Sentences, func(s string) bool { return strings.Contains(s, " "+n) })
		if inside && !aMonth.MatchString(n) && !terms.English.Stop(strings.ToLower(first)) {
			found["name"] = append(found["name"], n)
		}
	}
	for _, q := range m.questions {
		if n := q.Answers[0]; m.set == "xquad-zh" && len(n) >= 6 && len(n) <= 21 && !aNumber.MatchString(n) && strings.Contains(text, n) {
			found["name"] = append(found["name"], n)
		}
	}
	return found
}

func related(a, b string) bool {
	if n := slices.Index(strings.Fields("two three four five six seven eight nine ten"), a); n >= 0 && b == fmt.Sprint(n+2) {
		return true
	}
	return slices.ContainsFunc(strings.Fields(a), func(w string) bool { return strings.Contains(b, w[:min(len(w), 5)]) })
}

func replaceWhole(text, old, replacement string) string {
	for at := 0; ; at++ {
		i := strings.Index(text[at:], old)
		if i < 0 {
			return text
		}
		at += i
		if end := at + len(old); (at == 0 || !inIdentifier(rune(text[at-1]))) && (end == len(text) || !inIdentifier(rune(text[end]))) {
			return text[:at] + replacement + text[end:]
		}
	}
}

// With these words, "not" turns nothing round.
var notOnly = regexp.MustCompile(`(?:not|nicht|is|are|was|were|has|had) (?:only|just|nur) `)

var flips = []struct{ from, to string }{
	{" not ", " "}, {" never ", " "}, {" cannot ", " can "}, {" no ", " "}, {" nicht ", " "}, {"没有", ""}, {"不是", "是"}, {"不能", "能"},
	{" was ", " was not "}, {" were ", " were not "}, {" is ", " is not "}, {" are ", " are not "}, {" did ", " did not "}, {" had ", " had not "},
	{" has ", " has not "}, {" can ", " cannot "}, {" ist ", " ist nicht "}, {" wurde ", " wurde nicht "}, {" war ", " war nicht "}, {"是", "不是"},
}

// add adds a faithful sentence, and its forms with one fact of part changed.
func (m *maker) add(c trialCase, kind, text, part string) {
	c.kind = kind
	emit := func(change, altered string) {
		if c.change, c.text = change, altered; change == "" || altered != text {
			m.cases = append(m.cases, c)
		}
	}
	emit("", text)
	pick := func(from []string) string { return from[m.random.IntN(len(from))] }
	p := c.passages[1]
	own, inside := m.facts(part, p), m.facts(p.Text, p)
	for _, sort := range []string{"number", "year", "month", "name"} {
		if own[sort] == nil {
			continue
		}
		old := pick(own[sort])
		label := strings.NewReplacer("year", "date", "month", "date").Replace(sort)
		unlike := func(facts []string) []string {
			return slices.DeleteFunc(slices.Clone(facts), func(f string) bool { return related(f, old) || related(old, f) })
		}
		for range 20 {
			other := m.articles[m.random.IntN(len(m.articles))].paragraphs
			far := other[m.random.IntN(len(other))]
			if facts := slices.DeleteFunc(unlike(m.facts(far.Text, far)[sort]), func(f string) bool { return strings.Contains(p.Text, f) }); len(facts) > 0 {
				emit("outside "+label, replaceWhole(text, old, pick(facts)))
				break
			}
		}
		if facts := unlike(inside[sort]); len(facts) > 0 {
			emit("within "+label, replaceWhole(text, old, pick(facts)))
		}
		if facts := unlike(own[sort]); len(facts) > 0 {
			other := pick(facts)
			marked := replaceWhole(replaceWhole(text, old, "\x00"), other, "\x01")
			// The order of a list says nothing.
			if parts := strings.FieldsFunc(" "+marked+" ", func(r rune) bool { return r <= 1 }); len(parts) == 3 && !inList.MatchString(aName.ReplaceAllString(regexp.MustCompile(`, \p{Lu}[\pL ]*?\b`).ReplaceAllString(parts[1], ""), "")) {
				emit("exchanged", strings.NewReplacer("\x00", other, "\x01", old).Replace(marked))
			}
		}
	}
	for i, f := range flips {
		if strings.Contains(text, f.from) && !notOnly.MatchString(text) && kind != "answer alone" {
			emit(map[bool]string{true: "negation dropped", false: "negation added"}[i < 8], strings.Replace(text, f.from, f.to, 1))
			return
		}
	}
}

// tally counts the sentences that pass, by a label.
type tally map[string]*[2]int

func (t tally) add(passed bool, labels ...string) {
	for _, label := range labels {
		if t[label] == nil {
			t[label] = new([2]int)
		}
		if t[label][1]++; passed {
			t[label][0]++
		}
	}
}

func (t tally) rate(label string) float64 { return float64(t[label][0]) / float64(t[label][1]) }

func (t tally) String() string {
	var lines []string
	for label, n := range t {
		lines = append(lines, fmt.Sprintf("\n%-40s %5.1f%% of %d", label, 100*t.rate(label), n[1]))
	}
	slices.Sort(lines)
	return strings.Join(lines, "")
}

func seeded() *rand.Rand { return rand.New(rand.NewPCG(1, 2)) }
