package gateway

import (
	"context"
	"errors"
	"strings"
	"time"

	"github.com/sluice/sluice/client"
	"github.com/sluice/sluice/retrieval"
)

// statusTimeout bounds a probe of an index that another process owns.
const statusTimeout = 10 * time.Second

// status returns the index's status, as far as the caller may know it. It does
// not fail: a status that cannot be had is a failed one.
func (g *Gateway) status(c *call) client.IndexStatus {
	ctx, cancel := context.WithTimeout(c.Request.Context(), statusTimeout)
	defer cancel()
	s, err := g.builder.status(ctx)
	if err != nil {
		s = retrieval.Status{State: retrieval.Failed, Error: "The index does not answer. Sluice printed the cause on its standard error."}
		if e, ok := errors.AsType[*retrieval.Error](err); ok {
			s.Error = e.Message
		} else if c.Request.Context().Err() == nil {
			g.errors.Printf("request %s: %v", c.record.RequestID, err)
		}
	}
	return wireStatus(s, c.caller)
}

func (g *Gateway) indexStatus(c *call) (any, error) { return g.status(c), nil }

func (g *Gateway) health(c *call) (any, error) {
	began := time.Now()
	s := g.status(c)
	index := service(began, s.Error)

	// The probe of the log is this request's own record.
	began = time.Now()
	problem := ""
	if c.commit(c.Request.Context(), c.record, nil) != nil {
		problem = "The audit log cannot be written, so every other request is refused. Check that the disk of Sluice's home has room."
	}
	log := service(began, problem)

	h := client.Health{
		Status:          "ok",
		Services:        map[string]client.Service{"index": index, "audit": log},
		IndexReady:      s.Ready,
		GraphReady:      true, // a gateway does not start without a proved graph
		Mode:            g.config.App.Mode,
		GraphTimeoutSec: g.config.API.GraphTimeoutSec,
		Version:         g.version,
		CorpusPath:      strings.Join(s.Folders, ", "),
	}
	if !index.Healthy || !log.Healthy {
		h.Status = "degraded"
	}
	return h, nil
}

func service(began time.Time, problem string) client.Service {
	s := client.Service{Healthy: problem == "", LatencyMS: float64(time.Since(began).Microseconds()) / 1000}
	if problem != "" {
		s.Error = &problem
	}
	return s
}
