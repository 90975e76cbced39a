package testenv

import (
	"fmt"
	"runtime"
	"strings"
	"sync"
	"testing"

	"github.com/sluice/sluice/internal/hub"
)

// outcome stands in for a test, and records how it ended.
type outcome struct {
	testing.TB
	ended string
}

func (o *outcome) Skip(args ...any) { o.end("skipped: " + fmt.Sprint(args...)) }

func (o *outcome) Fatalf(format string, args ...any) {
	o.end("failed: " + fmt.Sprintf(format, args...))
}

func (o *outcome) end(how string) {
	o.ended = how
	runtime.Goexit()
}

func TestWhatIsMissingSkipsButFailsInCI(t *testing.T) {
	defer func(was bool, real hub.Cache) { ci, cache = was, real }(ci, cache)
	cache = hub.Cache(t.TempDir())
	t.Setenv("HF_HUB_OFFLINE", "1")
	for reason, need := range map[string]func(testing.TB){
		"../shared/no-such-file": func(t testing.TB) { Shared(t, "no-such-file") },
		"no-such-program":        func(t testing.TB) { Program(t, "no-such-program") },
		hub.Reranker.Name():      func(t testing.TB) { Hub(t, hub.Reranker) },
	} {
		for inCI, want := range map[bool]string{false: "skipped", true: "failed"} {
			ci = inCI
			o := &outcome{TB: t}
			var wg sync.WaitGroup
			wg.Go(func() { need(o) })
			wg.Wait()
			if !strings.HasPrefix(o.ended, want) || !strings.Contains(o.ended, reason) {
				t.Errorf("CI=%v: got %q, want %s for %s", ci, o.ended, want, reason)
			}
		}
	}
}

func TestATemporaryHomeAndFolderHideNothing(t *testing.T) {
	model, shared := Model(t, hub.Embedder), Shared(t, "data")
	t.Setenv("HOME", t.TempDir())
	t.Setenv("HF_HUB_CACHE", t.TempDir())
	t.Chdir(t.TempDir())
	defer func(was bool) { ci = was }(ci)
	ci = true // so that a loss fails
	if Model(t, hub.Embedder) != model || Shared(t, "data") != shared {
		t.Error("the paths changed")
	}
}
