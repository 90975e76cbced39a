//go:build unix

package share

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/sluice/sluice/retrieval"
)

func TestStoppedOwnerIsNamed(t *testing.T) {
	dir := t.TempDir()
	first := spawn(t, dir).await(t, "open")
	must(t, first.Process.Signal(syscall.SIGSTOP))
	_, err := syscall.Wait4(first.Process.Pid, nil, syscall.WUNTRACED, nil)
	must(t, err)
	c := join(t, dir, nil)
	c.patience = 100 * time.Millisecond
	_, err = c.Status(t.Context())
	if e, ok := errors.AsType[*retrieval.Error](err); !ok || e.Kind != retrieval.Unavailable || !strings.Contains(e.Message, "process "+first.pid) {
		t.Errorf("err = %v", err)
	}
	must(t, first.Process.Signal(syscall.SIGCONT))
	c.patience = patience
	expect(t, answer(c, ""), first.pid)
	must(t, c.Close())
}

func socketDir(t *testing.T, dir string) string {
	t.Helper()
	at, err := readAddress(dir)
	must(t, err)
	info, err := os.Stat(filepath.Dir(at.Socket))
	must(t, err)
	if info.Mode().Perm() != 0o700 {
		t.Errorf("the socket's folder has mode %v", info.Mode())
	}
	return filepath.Dir(at.Socket)
}

func TestLongPath(t *testing.T) {
	dir := filepath.Join(t.TempDir(), strings.Repeat("long", 40))
	first := spawn(t, dir).await(t, "open")
	away := socketDir(t, dir)
	t.Setenv("TMPDIR", dir) // another one, and also too long
	c := join(t, dir, saying("second"))
	expect(t, answer(c, ""), first.pid)

	must(t, os.RemoveAll(away)) // as a cleaner of old files does
	expect(t, answer(c, ""), first.pid)

	left := []string{socketDir(t, dir)}
	first.kill(t)
	expect(t, answer(c, ""), "second")
	third := join(t, dir, nil)
	expect(t, answer(third, ""), "second")
	left = append(left, socketDir(t, dir))
	must(t, errors.Join(third.Close(), c.Close()))
	for _, path := range left {
		if _, err := os.Stat(path); err == nil {
			t.Errorf("%s was left behind", path)
		}
	}
}

func TestSocketThatOthersCanReachIsNotUsed(t *testing.T) {
	dir := t.TempDir()
	must(t, os.Chmod(dir, 0o755))
	join(t, dir, saying("first"))
	c := join(t, dir, nil)
	c.patience = 50 * time.Millisecond
	must(t, os.Chmod(socketDir(t, dir), 0o755))
	if got := answer(c, ""); got == "first" {
		t.Error("the question was sent")
	}
}
