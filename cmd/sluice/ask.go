package main

import (
	"context"
	"fmt"
	"regexp"

	"github.com/spf13/cobra"

	"github.com/sluice/sluice/client"
)

const nearestShown = 3

func askCommand() *cobra.Command {
	var a app
	var request client.QueryRequest
	cmd := &cobra.Command{
		Use:   "ask QUESTION",
		Short: "Answer a question, with file and lines",
		Long: `Answer a question with the best sentences of the corpus, and cite their lines.
If the corpus has no answer, say so and show the nearest passages; that is no error.

The folder is indexed as it is now, so there is nothing to run first.
With no QUESTION, it is read from standard input.`,
		Example: `  sluice ask --corpus ~/notes "How do I restore a backup?"
  sluice ask --scope meetings what did we decide last week
  echo "Who owns billing?" | sluice ask --json`,
		RunE: func(cmd *cobra.Command, args []string) (err error) {
			if request.Query, err = questionText(cmd, args); err != nil {
				return err
			}
			return a.run(cmd, func(ctx context.Context) error { return a.ask(ctx, request) })
		},
	}
	a.corpusFlag(cmd)
	a.jsonFlag(cmd)
	filterFlags(cmd, &request.SearchRequest)
	return cmd
}

func (a *app) ask(ctx context.Context, request client.QueryRequest) error {
	status, err := a.refresh(ctx, a.briefly)
	if err != nil {
		return err
	}
	reply, err := a.client.Query(ctx, request)
	if err != nil {
		return err
	}
	defer a.errs.mentionFaults(status)
	if a.json {
		a.printBody(reply.Body)
		return nil
	}
	if reply.Grounded {
		a.out.answer(reply)
	} else {
		a.out.miss(reply, request.Query)
	}
	a.out.notices(reply.Notices)
	return nil
}

func (s *screen) answer(reply *client.QueryResponse) {
	// A marker that has a line to itself follows code, which must stay fit to copy.
	code := regexp.MustCompile(`(?m)^\[\d+\]$`).MatchString(reply.Answer)
	marker := regexp.MustCompile(`^\[\d+\]$`)
	s.lines("", reply.Answer, !code, func(word string) style {
		if marker.MatchString(word) {
			return cyan
		}
		return plain
	})
	s.println()
	for i, c := range reply.Citations {
		s.reference(fmt.Sprintf("[%d] ", i+1), place(c.Source, c.Page, c.StartLine, c.EndLine), c.Heading)
	}
}

func (s *screen) miss(reply *client.QueryResponse, question string) {
	s.paragraph("", reply.Answer, all(bold))
	if len(reply.Sources) > 0 {
		s.println("\nThe nearest passages:\n")
		s.passages(reply.Sources[:min(nearestShown, len(reply.Sources))], question, false)
	}
}
