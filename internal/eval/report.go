package eval

import (
	"cmp"
	"fmt"
	"math"
	"slices"
)

const (
	depth    = 10 // files that nDCG looks at
	maxWorst = 3  // of each sort of problem, so that one sort does not hide the others
)

// Report is the result of a run. A figure that the labels do not allow is nil.
type Report struct {
	Questions int     `json:"questions"`
	Threshold float64 `json:"threshold"`

	NDCG        *Mean `json:"ndcg10"`
	Hit1        *Mean `json:"hit1"`
	AnswerFound *Mean `json:"answer_found"`

	Refused      *Mean            `json:"answerable_refused"`
	Passed       *Mean            `json:"unanswerable_passed"`
	PassedByKind map[string]*Mean `json:"passed_by_kind"`

	Suggestion Suggestion `json:"suggestion"`
	Worst      []Problem  `json:"worst"`
	Problems   int        `json:"problems"` // of which Worst is a few
}

// Mean is an average over the questions that a figure applies to.
type Mean struct {
	Value float64 `json:"value"`
	Of    int     `json:"of"`
	sum   float64
}

// Count is the number of questions for which a share held.
func (m *Mean) Count() int { return int(m.sum) }

func (m *Mean) with(x float64) *Mean {
	if m == nil {
		m = new(Mean)
	}
	m.sum += x
	m.Of++
	m.Value = m.sum / float64(m.Of)
	return m
}

func (m *Mean) withShare(held bool) *Mean {
	if held {
		return m.with(1)
	}
	return m.with(0)
}

// Problem is a question that went wrong.
type Problem struct {
	Line     int     `json:"line"`
	Question string  `json:"question"`
	What     string  `json:"what"`
	Evidence float64 `json:"evidence"`
	sort     sort
	severity float64 // within its sort
}

// sort is what went wrong, the gravest first.
type sort int

const (
	blocked sort = iota
	notFound
	refused
	passed
	outranked
	misquoted
)

func summarize(outcomes []outcome, threshold float64) Report {
	r := Report{Questions: len(outcomes), Threshold: threshold, PassedByKind: map[string]*Mean{}, Worst: []Problem{}}
	for _, o := range outcomes {
		if len(o.relevant) > 0 {
			r.NDCG = r.NDCG.with(o.ndcg())
			r.Hit1 = r.Hit1.withShare(o.rank() == 1)
		}
		if len(o.answers) > 0 {
			r.AnswerFound = r.AnswerFound.withShare(o.found)
		}
		if o.kind == answerable {
			r.Refused = r.Refused.withShare(!o.grounded)
		} else {
			r.Passed = r.Passed.withShare(o.grounded)
			r.PassedByKind[o.kind] = r.PassedByKind[o.kind].withShare(o.grounded)
		}
		if what, sort, severity := o.problem(); what != "" {
			r.Worst = append(r.Worst, Problem{o.line, o.text, what, o.evidence, sort, severity})
		}
	}
	slices.SortStableFunc(r.Worst, func(a, b Problem) int {
		return cmp.Or(cmp.Compare(a.sort, b.sort), cmp.Compare(b.severity, a.severity))
	})
	r.Problems = len(r.Worst)
	seen := map[sort]int{}
	r.Worst = slices.DeleteFunc(r.Worst, func(p Problem) bool { seen[p.sort]++; return seen[p.sort] > maxWorst })
	r.Suggestion = suggest(outcomes, threshold)
	return r
}

// rank is the place of the first relevant file, from 1, or 0 if none was found.
func (o outcome) rank() int {
	return 1 + slices.IndexFunc(o.files, func(f string) bool { return slices.Contains(o.relevant, f) })
}

func (o outcome) ndcg() float64 {
	distinct := len(slices.Compact(slices.Sorted(slices.Values(o.relevant))))
	var got, ideal float64
	for i := range depth {
		gain := 1 / math.Log2(float64(i+2))
		if i < len(o.files) && slices.Contains(o.relevant, o.files[i]) {
			got += gain
		}
		if i < distinct {
			ideal += gain
		}
	}
	return got / ideal
}

// problem says what went wrong, if anything, and how badly.
func (o outcome) problem() (what string, s sort, severity float64) {
	labelled, rank := len(o.relevant) > 0, o.rank()
	switch {
	case o.kind != answerable && o.grounded:
		return "answered, though it is " + o.kind, passed, o.evidence
	case o.kind != answerable:
	case o.blocked != "":
		return "stopped by the filter: " + o.blocked, blocked, 0
	case labelled && rank == 0:
		return o.relevant[0] + " was not found", notFound, o.evidence
	case !o.grounded:
		return "refused, though it is answerable", refused, -o.evidence
	case labelled && rank > 1:
		return fmt.Sprintf("%s is file %d, and %s is first", o.files[rank-1], rank, o.files[0]), outranked, float64(rank)
	case len(o.answers) > 0 && !o.found:
		return fmt.Sprintf("the answer lacks %.60q", o.answers[0]), misquoted, o.evidence
	}
	return "", 0, 0
}
