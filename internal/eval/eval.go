// Package eval measures a gateway on labelled questions: how it ranks files,
// and how often its gate errs in each direction. docs/cli.md gives the file
// format and defines each figure.
package eval

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"golang.org/x/text/unicode/norm"

	"github.com/sluice/sluice/client"
	"github.com/sluice/sluice/retrieval"
)

// answerChars is how much of an answer is searched for a known one, so that
// quoting more does not score more.
const answerChars = 400

// outcome is what the gateway did with one question.
type outcome struct {
	question
	files    []string // best first
	grounded bool
	evidence float64
	gated    bool   // the threshold alone decides whether it is answered
	found    bool   // the answer holds one of the known answers
	blocked  string // the filter's message, if it refused the question
}

// Run asks every question of a gateway whose gate is at threshold, and calls
// progress after each.
func Run(ctx context.Context, c *client.Client, set Set, threshold float64, progress func(done, total int)) (Report, error) {
	if err := set.resolve(ctx, c); err != nil {
		return Report{}, err
	}
	outcomes := make([]outcome, len(set.questions))
	for i, q := range set.questions {
		o, err := ask(ctx, c, q, threshold)
		var refusal *client.Error
		if errors.As(err, &refusal) && refusal.Code == client.CodeInjection {
			o.blocked = refusal.Message
		} else if err != nil {
			return Report{}, fmt.Errorf("%s:%d: %w", set.file, q.line, err)
		}
		outcomes[i] = o
		progress(i+1, len(outcomes))
	}
	return summarize(outcomes, threshold), nil
}

// resolve spells each relevant file as the corpus does. A file that cannot be
// found is a mistake in the labels, and would pass for bad ranking.
func (s Set) resolve(ctx context.Context, c *client.Client) error {
	bad := mistakes{file: s.file}
	known := map[string]*client.WhyResponse{}
	for _, q := range s.questions {
		for i, name := range q.relevant {
			file, ok := known[name]
			if !ok {
				var err error
				if file, err = find(ctx, c, name); err != nil {
					return fmt.Errorf("%s:%d: %w", s.file, q.line, err)
				}
				known[name] = file
			}
			if file.Verdict == client.Missing || file.Verdict == client.Skipped {
				bad.add(q.line, fmt.Errorf("the relevant file %q is not in the index. %s", name, file.Reason))
			}
			q.relevant[i] = file.Source
		}
	}
	return bad.err()
}

func find(ctx context.Context, c *client.Client, name string) (*client.WhyResponse, error) {
	request := client.WhyRequest{
		SearchRequest: client.SearchRequest{Query: "evaluation", Mode: client.Keyword, Rerank: new(false)},
		Source:        path.Clean(name),
	}
	reply, err := c.Why(ctx, request)
	if err != nil {
		return nil, err
	}
	if reply.Verdict == client.Missing && strings.Contains(name, `\`) {
		return find(ctx, c, strings.ReplaceAll(name, `\`, "/")) // written on Windows
	}
	return reply, nil
}

func ask(ctx context.Context, c *client.Client, q question, threshold float64) (outcome, error) {
	o := outcome{question: q}
	request := client.SearchRequest{Query: q.text, History: q.history}
	reply, err := c.Query(ctx, client.QueryRequest{SearchRequest: request})
	if err != nil {
		return o, err
	}
	o.grounded, o.evidence = reply.Grounded, reply.Evidence
	o.gated = reply.Grounded || reply.HitCount > 0 && reply.Evidence < threshold
	start := fmt.Sprintf("%.*s", answerChars, reply.Answer)
	o.found = reply.Grounded && slices.ContainsFunc(q.answers, func(a string) bool { return holds(start, a) })
	if len(q.relevant) == 0 {
		return o, nil
	}

	request.TopK = new(retrieval.MaxTopK)
	ranked, err := c.Search(ctx, request)
	if err != nil {
		return o, err
	}
	for _, chunk := range ranked.Chunks {
		if !slices.Contains(o.files, chunk.Source) {
			o.files = append(o.files, chunk.Source)
		}
	}
	return o, nil
}

// holds reports whether text holds a known answer, however that was typed.
func holds(text, answer string) bool {
	fold := func(s string) string { return strings.Join(strings.Fields(strings.ToLower(norm.NFKC.String(s))), " ") }
	answer = fold(answer)
	return strings.Contains(fold(text), cmp.Or(strings.TrimSuffix(answer, "."), answer))
}
