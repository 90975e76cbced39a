package nodes

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/sluice/sluice/client"
	"github.com/sluice/sluice/graph"
	"github.com/sluice/sluice/retrieval"
)

const (
	railCitation = "citation"
	nothingLeft  = "Your documents seem to cover this, but nothing in them could be quoted. Read the nearest passages."
)

// guardOutput writes the answer from the claims whose citations hold. No other
// node can make an answer grounded.
func guardOutput(_ context.Context, s *State, _ *graph.Step) error {
	var parts []string
	for _, claim := range s.draft.claims {
		q, c := claim.quote, s.chunk(claim.quote)
		if !verbatim(q, c) {
			s.rails = append(s.rails, railCitation)
			s.Notices = append(s.Notices, fmt.Sprintf(
				"A quote from %s was left out, because it does not match those lines of the passage.", s.place(q)))
			continue
		}
		s.Citations = append(s.Citations, client.Citation{
			Source: c.Source, Heading: c.Heading, StartLine: q.StartLine, EndLine: q.EndLine, Page: c.Page, Quote: q.Text,
		})
		parts = append(parts, marked(claim.text, len(s.Citations)))
	}

	s.Grounded = len(parts) > 0
	if s.Grounded {
		s.Answer, s.ModelUsed = strings.Join(parts, "\n\n"), s.draft.model
	} else {
		s.Answer, s.ModelUsed = cmp.Or(s.draft.refusal, nothingLeft), modelNone
	}
	return nil
}

// marked adds the marker of citation n. After a block of code or a table it
// gets its own line, so that it is not copied as a part of the last one.
func marked(text string, n int) string {
	if strings.Contains(text, "\n") {
		return fmt.Sprintf("%s\n[%d]", text, n)
	}
	return fmt.Sprintf("%s [%d]", text, n)
}

// verbatim reports whether the text of q stands in c, within the lines that q
// names, and whether c has those lines.
func verbatim(q retrieval.Quote, c retrieval.Chunk) bool {
	if strings.TrimSpace(q.Text) == "" || q.StartLine < c.StartLine || q.EndLine < q.StartLine || q.EndLine > c.EndLine {
		return false
	}
	from := skipLines(c.Text, q.StartLine-c.StartLine)
	after := skipLines(from, q.EndLine-q.StartLine+1)
	return strings.Contains(from[:len(from)-len(after)], q.Text)
}

// skipLines returns text without its first n lines. As in CommonMark, a line
// ends with LF, CRLF or CR.
func skipLines(text string, n int) string {
	for ; n > 0; n-- {
		end := strings.IndexAny(text, "\r\n")
		if end < 0 {
			return ""
		}
		if strings.HasPrefix(text[end:], "\r\n") {
			end++
		}
		text = text[end+1:]
	}
	return text
}
