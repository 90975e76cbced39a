package rank

import (
	"regexp"
	"slices"
	"strings"

	"github.com/sluice/sluice/retrieval"
	"github.com/sluice/sluice/retrieval/terms"
)

// question is a message taken apart. Its focus is what it asks. Its background
// is what was said before that, in the same message or in earlier turns.
type question struct {
	text       string // the whole message
	focus      string
	background string
	lean       float64 // how far the focus depends on the background, from 0 to 1
	language   terms.Language

	words   []*word  // each once, those of the focus first
	order   []*word  // the focus's words that carry a topic, as they stand
	phrases []string // in quotation marks
	exact   bool     // some passage has the phrases
	tags    []string
	period  *period
}

func (r *search) readQuestion() error {
	q := &question{text: strings.TrimSpace(terms.Normal(r.query.Text))}
	r.question = q
	q.language = terms.Count(terms.Split(nil, q.text)).Among(r.size.Languages)
	q.phrases = quoted(q.text)
	q.period = findPeriod(q.text, r.Now)
	if err := r.correctSpelling(); err != nil {
		return err
	}

	var preamble string
	q.focus, preamble = splitMessage(q.text)
	if err := r.addWords(q.focus, 1, true); err != nil {
		return err
	}
	q.lean = r.leaning()

	// The rest of a message is about its question. An earlier turn may not be.
	if err := r.addWords(preamble, max(k("pre", 0.3), q.lean), false); err != nil {
		return err
	}
	q.background = preamble
	weight := k("hlo", 0.3) + (k("hhi", 0.7)-k("hlo", 0.3))*q.lean
	own := len(q.words)
	for i, turn := range earlierQuestions(r.query.History) {
		if err := r.addWords(turn, weight, false); err != nil {
			return err
		}
		weight *= k("decay", 0.5)
		if i < int(k("hturns", 2)) {
			q.background = strings.TrimSpace(turn + " " + q.background)
		}
	}
	most := (k("rlo", 0.4) + (k("rhi", 1)-k("rlo", 0.4))*q.lean) * max(mass(q.words[:own]), k("minmass", 4))
	if m := mass(q.words[own:]); m > most {
		for _, w := range q.words[own:] {
			w.weight *= most / m
		}
	}
	return nil
}

// earlierQuestions returns the user's last turns, newest first.
func earlierQuestions(history []retrieval.Turn) (turns []string) {
	for _, turn := range slices.Backward(history) {
		if turn.Role == "user" && len(turns) < int(k("turns", 3)) {
			focus, _ := splitMessage(terms.Normal(turn.Content))
			turns = append(turns, focus)
		}
	}
	return turns
}

var (
	sentenceEnd = regexp.MustCompile(`(?:[\p{Ll}\d)]{2}\.|[!?]|\.\.\.)["”')]*\s+|[。!?\n]\s*`)
	asking      = regexp.MustCompile(`(?i)[?؟]["”')\s]*$|^\W*(what|when|where|which|who|why|how)\b|\b(wonder(ing)?|(to|you) know|tell me|remind me|explain|question is)\b`)
)

// splitMessage finds the sentences that ask, in a message that also tells a story.
func splitMessage(text string) (focus, rest string) {
	const short = 20 // words that need no taking apart
	if len(strings.Fields(text)) <= short && len(text) < 10*short {
		return text, ""
	}
	var asks, tells []string
	start := 0
	for _, end := range append(sentenceEnd.FindAllStringIndex(text, -1), []int{0, len(text)}) {
		if sentence := strings.TrimSpace(text[start:end[1]]); asking.MatchString(sentence) {
			asks = append(asks, sentence)
		} else if sentence != "" {
			tells = append(tells, sentence)
		}
		start = end[1]
	}
	if len(asks) == 0 {
		return text, ""
	}
	return strings.Join(asks, " "), strings.Join(tells, " ")
}

var pointsBack = regexp.MustCompile(`(?i)\b(it|its|they|them|their|he|him|his|she|her|this|that|these|those|ones?|same|else|other|another|also|too|more|instead|meant?)\b|^\W*(and|but|so|or|then|(what|how) about)\b`)

// leaning guesses how much the focus needs its background: more when it points
// back with a pronoun, and less the more it says by itself.
func (r *search) leaning() float64 {
	said := 0.0
	for _, w := range r.question.order {
		said += w.rarity
	}
	enough := k("enough", 8)
	if pointsBack.MatchString(r.question.focus) {
		enough = k("pron", 32)
	}
	return min(1, max(0, k("slope", 1.5)*(1-said/enough)))
}

func mass(words []*word) (sum float64) {
	for _, w := range words {
		if len(w.postings) > 0 {
			sum += w.weight * w.rarity
		}
	}
	return sum
}

var quotation = regexp.MustCompile(`"([^"]+)"|“([^”]+)”|„([^“]+)“|«([^»]+)»|「([^」]+)」`)

func quoted(text string) (phrases []string) {
	const most = 8
	for _, m := range quotation.FindAllStringSubmatch(text, most) {
		if phrase := strings.Join(m[1:], ""); len(terms.Split(nil, phrase)) > 0 {
			phrases = append(phrases, strings.TrimSpace(phrase))
		}
	}
	return phrases
}
