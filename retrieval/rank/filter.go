package rank

import (
	"cmp"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/sluice/sluice/internal/terms"
	"github.com/sluice/sluice/retrieval"
	"github.com/sluice/sluice/retrieval/index"
)

// filter decides which passages the search may return.
func (r *search) filter() error {
	if err := r.checkScope(); err != nil {
		return err
	}
	r.findTags()
	if q := r.query; len(q.Scope) > 0 || len(r.question.tags) > 0 || !q.After.IsZero() || !q.Before.IsZero() {
		r.allowed = make([]bool, r.size.Slots)
		r.eachFile(func(number int, first, end index.Slot) {
			if r.excludes(r.View.Files()[number]) == "" {
				for s := first; s < end; s++ {
					r.allowed[s] = true
				}
			}
		})
		if !slices.Contains(r.allowed, true) {
			r.notices = append(r.notices, "No note passes the filters.")
		}
	}
	return nil
}

// excludes names the filter that leaves a file out, or returns "".
func (r *search) excludes(f *index.File) string {
	q := r.query
	switch {
	case len(q.Scope) > 0 && !slices.ContainsFunc(q.Scope, func(scope string) bool { return inScope(f.Source, scope) }):
		return "scope"
	case slices.ContainsFunc(r.question.tags, func(tag string) bool { return !hasTag(f, tag) }):
		return "tag"
	case !q.After.IsZero() && dateOf(f, q.After.Location()).Before(q.After),
		!q.Before.IsZero() && !dateOf(f, q.Before.Location()).Before(q.Before):
		return "date"
	}
	return ""
}

// inScope compares whole names, so that "work" does not take in "workshop".
func inScope(source, scope string) bool {
	rest, ok := strings.CutPrefix(terms.Normal(source), scope)
	return scope == "" || ok && (rest == "" || rest[0] == '/')
}

// checkScope tidies the scope, and refuses one that names nothing: it is more
// likely mistyped than meant, and would pass for "not in your documents".
func (r *search) checkScope() error {
	r.query.Scope = slices.Clone(r.query.Scope)
	for i, typed := range r.query.Scope {
		scope := path.Clean(strings.Trim(strings.ReplaceAll(terms.Normal(typed), `\`, "/"), "/"))
		if scope == "." {
			scope = ""
		}
		r.query.Scope[i] = scope
		if !slices.ContainsFunc(r.View.Files(), func(f *index.File) bool { return f != nil && inScope(f.Source, scope) }) {
			return &retrieval.Error{Kind: retrieval.BadQuery, Message: fmt.Sprintf(
				"the scope %q holds no indexed file. Give a folder or a file as it starts a source, in the same letter case", typed)}
		}
	}
	return nil
}

var hashtag = regexp.MustCompile(`(?:^|\s)#([\pL\pN_][\pL\pM\pN_/-]*)`)

// findTags adds each #tag of the question that some note has. Any other is only a word, like #include.
func (r *search) findTags() {
	q := r.question
	for _, tag := range r.query.Tags {
		q.tags = append(q.tags, strings.TrimPrefix(strings.TrimSpace(terms.Normal(tag)), "#"))
	}
	const most = 8
	for _, m := range hashtag.FindAllStringSubmatch(q.text, most) {
		if slices.ContainsFunc(r.View.Files(), func(f *index.File) bool { return f != nil && hasTag(f, m[1]) }) {
			q.tags = append(q.tags, m[1])
			r.notices = append(r.notices, "Searched the notes tagged #"+m[1]+".")
		}
	}
}

// hasTag follows Obsidian: case does not count, and #a/b is also #a.
func hasTag(f *index.File, tag string) bool {
	return slices.ContainsFunc(f.Tags, func(have string) bool {
		return inScope(strings.ToLower(have), strings.ToLower(tag))
	})
}

// holdingAll returns, by slot, whether a passage has every one of the words.
func (r *search) holdingAll(words []*word) []bool {
	holding := make([]bool, r.size.Slots)
	seen := make([]int, r.size.Slots)
	for i, w := range words {
		for _, p := range w.postings {
			if seen[p.Slot] == i {
				seen[p.Slot]++
				holding[p.Slot] = i == len(words)-1
			}
		}
	}
	return holding
}

// requirePhrases allows only the passages that have every quoted phrase, if any does.
func (r *search) requirePhrases() error {
	q := r.question
	if len(q.phrases) == 0 {
		return nil
	}
	var words []*word
	var wanted []string
	for _, phrase := range q.phrases {
		wanted = append(wanted, wordsOf(phrase))
		for _, t := range terms.Split(nil, phrase) {
			if t.Kind == terms.Word && len(words) < maxWords {
				w, err := r.lookUp(t.Text)
				if err != nil {
					return err
				}
				words = append(words, w)
			}
		}
	}

	// The index has no positions, so the passages with all the words are read, best first.
	r.fuse()
	var suspects []index.Slot
	for s, holds := range r.holdingAll(words) {
		if holds && r.allows(index.Slot(s)) {
			suspects = append(suspects, index.Slot(s))
		}
	}
	slices.SortFunc(suspects, func(a, b index.Slot) int { return cmp.Compare(r.fused[b], r.fused[a]) })
	allowed, found := make([]bool, r.size.Slots), 0
	for slots := range slices.Chunk(suspects, 2*retrieval.MaxTopK) {
		passages, err := r.View.Passages(slots)
		if err != nil {
			return err
		}
		for i, p := range passages {
			text := wordsOf(r.View.File(slots[i]).Context()) + wordsOf(strings.Join(p.Heading, "\n")) + wordsOf(index.Body(p))
			if !slices.ContainsFunc(wanted, func(phrase string) bool { return !strings.Contains(text, phrase) }) {
				allowed[slots[i]] = true
				r.passage[slots[i]] = max(r.passage[slots[i]], 1e-3) // a phrase of stop words scores nothing
				found++
			}
		}
		if found >= 4*retrieval.MaxTopK {
			break
		}
	}
	if q.exact = found > 0; q.exact {
		r.allowed = allowed
	} else {
		r.notices = append(r.notices, `No passage has exactly "`+strings.Join(q.phrases, `" and "`)+`", so the words were searched one by one.`)
	}
	return nil
}

// wordsOf spells text so that a phrase is a substring whatever its case and punctuation.
func wordsOf(text string) string {
	var spelled strings.Builder
	for _, t := range terms.Split(nil, text) {
		if t.Kind == terms.Word {
			spelled.WriteString(" " + t.Text)
		}
	}
	return spelled.String() + " "
}
