package gateway

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/semaphore"
	"golang.org/x/time/rate"

	"github.com/sluice/sluice/client"
	"github.com/sluice/sluice/internal/config"
)

// buckets holds the rate limits. A loopback peer can pick any of millions of
// addresses, so callers are told apart by their credential alone. That also
// keeps the memory fixed.
type buckets map[caller]*rate.Limiter

func newBuckets(c config.RateLimit) buckets {
	b := buckets{}
	for _, who := range []caller{anonymous, waived, keyHolder} {
		b[who] = rate.NewLimiter(rate.Limit(c.MaxRequests)/rate.Limit(c.WindowSeconds), c.MaxRequests)
	}
	return b
}

func (g *Gateway) checkRate(c *call) error {
	bucket := g.buckets[c.caller]
	if c.caller == inProcess || bucket.Allow() {
		return nil
	}
	refill := time.Duration((1 - bucket.Tokens()) / float64(bucket.Limit()) * float64(time.Second))
	wait, limit := max(refill, time.Second), g.config.API.RateLimit
	e := refuse(client.CodeRateLimit, "The limit is %d requests in %d s. Try again in %d s, or raise api.rate_limit.max_requests in the config.",
		limit.MaxRequests, limit.WindowSeconds, seconds(wait))
	e.RetryAfter = wait
	return e
}

// queue bounds the searches in progress. Others wait their turn, in order: a
// search takes milliseconds, so a burst is no reason to refuse one.
type queue struct {
	slots   *semaphore.Weighted
	timeout time.Duration // for the work itself
	maxWait time.Duration
	room    int64 // for requests at work and waiting
	present atomic.Int64
}

const (
	maxWaiting = 1024
	maxWait    = time.Minute
)

func newQueue(c config.API) *queue {
	slots := int64(c.MaxConcurrentQueries)
	return &queue{
		slots:   semaphore.NewWeighted(slots),
		timeout: time.Duration(c.GraphTimeoutSec) * time.Second,
		maxWait: maxWait,
		room:    slots + maxWaiting,
	}
}

// ticket is one request's turn.
type ticket struct {
	// yield gives the slot back, and may be called more than once. The work can go on.
	yield  func()
	cancel func()
}

// leave ends the work.
func (t ticket) leave() {
	t.yield()
	t.cancel()
}

// enter waits for a slot, and returns the context for the work.
func (q *queue) enter(ctx context.Context) (work context.Context, t ticket, err error) {
	if err := q.acquire(ctx); err != nil {
		q.present.Add(-1)
		return nil, t, err
	}
	work, cancel := context.WithTimeout(ctx, q.timeout)
	return work, ticket{cancel: cancel, yield: sync.OnceFunc(func() {
		q.present.Add(-1)
		q.slots.Release(1)
	})}, nil
}

func (q *queue) acquire(ctx context.Context) error {
	if q.present.Add(1) <= q.room {
		waiting, cancel := context.WithTimeout(ctx, q.maxWait)
		defer cancel()
		if q.slots.Acquire(waiting, 1) == nil {
			return nil
		}
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	e := refuse(client.CodeGraphBusy, "Too many questions are waiting. Try again shortly, or send fewer at once.")
	e.RetryAfter = time.Second
	return e
}
