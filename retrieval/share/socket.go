package share

import (
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"
	"unicode/utf8"
)

const (
	lockName    = "owner.lock"
	addressName = "owner.json"
	socketName  = "owner.sock"
	awayPrefix  = "sluice-socket-"
	// The shortest limit on a socket's path is macOS's.
	maxSocketPath = 103
	// The owner checks this often that its socket is still there.
	upkeepEvery = time.Second
)

// address is how the owner tells others where it listens, since they may not
// share its temporary folder. It keeps its fields in every version.
type address struct {
	PID    int    `json:"pid"`
	Socket string `json:"socket"`
}

func readAddress(dir string) (at address, err error) {
	data, err := os.ReadFile(filepath.Join(dir, addressName))
	if err == nil {
		err = json.Unmarshal(data, &at)
	}
	return at, err
}

// socket accepts connections in a directory that only the user can enter: the
// index's, or if that path will not do, a new temporary one.
type socket struct {
	dir   string // the index's
	serve func(net.Conn)

	mu       sync.Mutex
	listener *net.UnixListener // nil once closed
	upkeep   *time.Timer
}

// listen must be called with the lock held.
func listen(dir string, serve func(net.Conn)) (*socket, error) {
	s := &socket{dir: dir, serve: serve}
	s.mu.Lock()
	defer s.mu.Unlock()
	if err := s.bind(); err != nil {
		return nil, err
	}
	s.upkeep = time.AfterFunc(upkeepEvery, s.renew)
	return s, nil
}

func (s *socket) bind() error {
	// A killed owner leaves its socket behind.
	_ = os.Remove(filepath.Join(s.dir, socketName))
	if old, err := readAddress(s.dir); err == nil {
		removeAway(old.Socket)
	}
	err := s.bindIn(s.dir)
	for _, temp := range []string{os.TempDir(), "/tmp"} {
		if err == nil {
			break
		}
		if away, tempErr := os.MkdirTemp(temp, awayPrefix); tempErr == nil {
			if err = s.bindIn(away); err != nil {
				_ = os.Remove(away)
			}
		}
	}
	return err
}

func (s *socket) bindIn(dir string) error {
	path, err := filepath.Abs(filepath.Join(dir, socketName))
	switch {
	case err != nil:
		return err
	case len(path) > maxSocketPath || !utf8.ValidString(path): // JSON would alter it
		return fmt.Errorf("%q will not do for a socket: set SLUICE_HOME to a short, plain path", path)
	case !private(dir):
		return fmt.Errorf("others can enter %q: keep Sluice's home on a disk that has permissions", dir)
	}
	listener, err := net.ListenUnix("unix", &net.UnixAddr{Name: path, Net: "unix"})
	if err != nil {
		return err
	}
	data, err := json.Marshal(address{os.Getpid(), path})
	if err == nil {
		err = os.WriteFile(filepath.Join(s.dir, addressName), data, 0o600)
	}
	if err != nil {
		return errors.Join(err, listener.Close())
	}
	s.listener = listener
	go s.accept(listener)
	return nil
}

func (s *socket) accept(listener net.Listener) {
	for {
		switch conn, err := listener.Accept(); {
		case err == nil:
			go s.serve(conn)
		case errors.Is(err, net.ErrClosed):
			return
		default: // such as too many open files
			time.Sleep(retryAfter)
		}
	}
}

// renew replaces a socket that a cleaner of temporary files has removed.
func (s *socket) renew() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.listener == nil || !isAway(s.listener.Addr().String()) {
		return
	}
	if _, err := os.Lstat(s.listener.Addr().String()); err != nil {
		_ = s.listener.Close()
		_ = s.bind() // tried again at the next upkeep
	}
	s.upkeep.Reset(upkeepEvery)
}

func (s *socket) close() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.upkeep.Stop()
	_ = s.listener.Close() // this unlinks it; the next owner clears what is left
	removeAway(s.listener.Addr().String())
	s.listener = nil
}

func isAway(socket string) bool {
	return strings.HasPrefix(filepath.Base(filepath.Dir(socket)), awayPrefix)
}

// removeAway removes a temporary directory that held a socket.
func removeAway(socket string) {
	if dir := filepath.Dir(socket); isAway(socket) && private(dir) {
		_ = os.Remove(filepath.Join(dir, socketName))
		_ = os.Remove(dir)
	}
}
