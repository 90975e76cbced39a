package gateway

import (
	"context"
	"fmt"
	"net/http"

	"github.com/sluice/sluice/client"
)

// stream is a reply of server-sent events. A model's sentences leave before the
// request's last record, under the one that announced its prompt.
type stream struct {
	*call
	started bool // the status and a sentence have been sent
}

func (s *stream) send(sentence client.Sentence) error {
	if !s.announced && (!s.committed || s.logErr != nil) {
		return errAuditUnavailable
	}
	sentence.Citations = list(sentence.Citations)
	data, _ := encode(sentence) // strings and integers cannot fail
	return s.event(client.EventSentence, data)
}

// complete sends an answer that no model wrote, which is the only kind not sent yet.
// A miss is no answer, but it too ends one that a model began.
func (s *stream) complete(r *client.QueryResponse) {
	last := client.Sentence{Restart: s.started}
	if r.Grounded {
		last.Text, last.Citations = r.Answer, r.Citations
	}
	if r.LLMModel == nil && (r.Grounded || last.Restart) {
		_ = s.send(last) // the client may have gone
	}
}

// event sends data, which is one line of JSON with its line end.
func (s *stream) event(name string, data []byte) error {
	if !s.started {
		s.started = true
		s.header("text/event-stream")
		s.Writer.Header().Set("X-Accel-Buffering", "no") // or nginx holds the events back
		s.Writer.WriteHeader(http.StatusOK)
	}
	s.allowTransfer()
	if _, err := fmt.Fprintf(s.Writer, "event: %s\ndata: %s\n", name, data); err != nil {
		return context.Canceled // the client has left, or does not read
	}
	s.Writer.Flush()
	return nil
}
