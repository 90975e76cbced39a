package memory

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/sluice/sluice/internal/hub"
	"github.com/sluice/sluice/retrieval/rank"
)

const (
	loadWait   = 5 * time.Second // searches go by words while a download takes longer
	retryAfter = time.Minute
)

// models holds both models, or neither.
type models struct{ embedder, reranker *rank.Model }

// loader loads the models in the background, when a search first wants them.
type loader struct {
	hub    hub.Hub
	ctx    context.Context
	cancel context.CancelFunc

	mu     sync.Mutex
	latest *attempt
}

type attempt struct {
	began time.Time
	done  chan struct{}
	models
}

func newLoader(h hub.Hub) *loader {
	ctx, cancel := context.WithCancel(context.Background())
	return &loader{hub: h, ctx: ctx, cancel: cancel}
}

func (l *loader) get(ctx context.Context) models {
	a := l.attempt()
	if !a.ended() {
		select {
		case <-a.done:
		case <-ctx.Done():
			return models{}
		case <-time.After(time.Until(a.began.Add(loadWait))):
			return models{}
		}
	}
	return a.models
}

func (l *loader) attempt() *attempt {
	l.mu.Lock()
	defer l.mu.Unlock()
	if a := l.latest; a == nil || a.ended() && a.embedder == nil && time.Since(a.began) > retryAfter {
		l.latest = &attempt{began: time.Now(), done: make(chan struct{})}
		go l.load(l.latest)
	}
	return l.latest
}

func (a *attempt) ended() bool {
	select {
	case <-a.done:
		return true
	default:
		return false
	}
}

// load drops its errors: the corpus wants the same models, and reports them.
func (l *loader) load(a *attempt) {
	defer close(a.done)
	one := func(pinned hub.Model) (m *rank.Model) {
		if dir, err := l.hub.Fetch(l.ctx, pinned, nil); err == nil {
			m, _ = rank.Load(dir)
		}
		return m
	}
	if a.embedder = one(hub.Embedder); a.embedder == nil {
		return
	}
	if a.reranker = one(hub.Reranker); a.reranker == nil {
		_ = a.embedder.Close()
		a.embedder = nil
	}
}

// discard drops the models if err blames one, as when its file was replaced, so
// that the next search loads them again. It reports whether err blames one.
func (l *loader) discard(err error) bool {
	blame, ok := errors.AsType[*rank.ModelError](err)
	l.mu.Lock()
	defer l.mu.Unlock()
	if a := l.latest; ok && a != nil && a.ended() && (a.embedder == blame.Model || a.reranker == blame.Model) {
		_, l.latest = a.close(), nil
	}
	return ok
}

func (l *loader) close() error {
	l.cancel()
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.latest == nil {
		return nil
	}
	return l.latest.close()
}

func (a *attempt) close() error {
	if <-a.done; a.embedder == nil {
		return nil
	}
	return errors.Join(a.embedder.Close(), a.reranker.Close())
}
