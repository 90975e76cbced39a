package gateway

import (
	"context"
	"errors"
	"net/http"
	"sync"
	"testing"
	"time"

	"github.com/sluice/sluice/client"
	"github.com/sluice/sluice/internal/config"
)

func TestRateLimitHasABucketForEachCredential(t *testing.T) {
	f := setUp(t, func(c *config.Config) { c.API.RateLimit = config.RateLimit{MaxRequests: 3, WindowSeconds: 3000} })
	for _, want := range []int{401, 401, 401, 429} {
		f.send("POST /query", ask, noKey).expect(t, want)
	}
	for _, want := range []int{200, 200, 200, 429} {
		f.send("POST /search", ask).expect(t, want)
	}

	f.records()
	_, err := f.client().Query(t.Context(), question)
	e, _ := errors.AsType[*client.Error](err)
	if e == nil || e.Status != 429 || e.Code != client.CodeRateLimit || e.RetryAfter < 900*time.Second || e.RetryAfter > 1000*time.Second {
		t.Errorf("error %#v, want a wait of about 1000 s", e)
	}
	if r := f.record(); r.Event != "rate_limit_exceeded" {
		t.Errorf("recorded %+v", r)
	}

	local := client.InProcess(f.Local())
	for range 5 {
		_, err := local.Query(t.Context(), question)
		must(t, err)
		for _, path := range []string{"/", "/health", "/index/status"} {
			f.send("GET "+path, "", noKey).expect(t, http.StatusOK)
		}
	}
}

// askMany sends n questions at once, and returns a function that waits for
// their errors.
func askMany(ctx context.Context, c *client.Client, n int) func() error {
	var all sync.WaitGroup
	errs := make([]error, n)
	for i := range n {
		all.Go(func() { _, errs[i] = c.Query(ctx, question) })
	}
	return func() error { all.Wait(); return errors.Join(errs...) }
}

func TestABurstWaitsAndIsServed(t *testing.T) {
	const clients, slots = 200, 4
	f := setUp(t, func(c *config.Config) { c.API.MaxConcurrentQueries = slots })
	f.grace = time.Second // the client may dial more connections than it uses
	search := f.corpus.stall("Search")
	wait := askMany(t.Context(), f.client(), clients)
	eventually(t, "all have come", func() bool { return f.queue.present.Load() == clients && len(search.entered) >= slots })
	if n := len(search.entered); n != slots {
		t.Errorf("%d searches at once, want %d", n, slots)
	}
	close(search.release)
	must(t, wait())
	if n := len(f.records()); n != clients {
		t.Errorf("%d records, want %d", n, clients)
	}
}

func TestOverloadIsRefused(t *testing.T) {
	for name, change := range map[string]func(*queue){
		"the queue is full":    func(q *queue) { q.room = 1 },
		"the wait is too long": func(q *queue) { q.maxWait = time.Millisecond },
	} {
		t.Run(name, func(t *testing.T) {
			f := setUp(t, func(c *config.Config) { c.API.MaxConcurrentQueries = 1 })
			change(f.queue)
			search := f.corpus.stall("Search")
			wait := askMany(t.Context(), f.client(), 1)
			<-search.entered

			got := f.send("POST /search", ask)
			got.expect(t, http.StatusServiceUnavailable, "GRAPH_BUSY")
			if r := f.record(); r.Event != "graph_busy" || got.header.Get("Retry-After") != "1" {
				t.Errorf("recorded %+v, with the headers %v", r, got.header)
			}
			f.send("GET /health", "").expect(t, http.StatusOK, `"status":"ok"`)

			close(search.release)
			must(t, wait())
			f.send("POST /search", ask).expect(t, http.StatusOK)
		})
	}
}
