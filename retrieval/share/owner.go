package share

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"os"
	"sync"
	"time"
)

// grace is how long calls in flight may go on once their owner closes.
const grace = time.Second

// owner is the index, and the socket that serves it.
type owner struct {
	socket *socket
	index  Owned
	opened chan struct{} // closed when index is set, or will never be

	mu       sync.Mutex
	closing  bool
	inFlight sync.WaitGroup
	working  context.Context // until the grace is over
	stopWork context.CancelFunc
	gone     chan struct{} // closed when the socket is
}

// start listens before it opens the index, and close does the reverse, so that
// clients can tell a busy owner from a stopped one.
func start(dir string, own func() (Owned, error)) (*owner, error) {
	o := &owner{opened: make(chan struct{}), gone: make(chan struct{})}
	o.working, o.stopWork = context.WithCancel(context.Background())
	var err error
	if o.socket, err = listen(dir, o.serve); err != nil {
		return nil, fmt.Errorf("cannot make the socket that shares the index: %w", err)
	}
	defer close(o.opened)
	index, err := own()
	if err != nil {
		_ = o.close() // err says more
		return nil, err
	}
	o.index = index
	return o, nil
}

func (o *owner) close() (err error) {
	o.mu.Lock()
	o.closing = true
	o.mu.Unlock()
	deadline := time.AfterFunc(grace, o.stopWork)
	o.inFlight.Wait()
	deadline.Stop()
	o.stopWork()
	if o.index != nil {
		err = o.index.Close()
	}
	o.socket.close()
	close(o.gone)
	return err
}

// begin counts a call as in flight, unless the owner is closing.
func (o *owner) begin() bool {
	<-o.opened
	o.mu.Lock()
	defer o.mu.Unlock()
	if !o.closing {
		o.inFlight.Add(1)
	}
	return !o.closing
}

// answer runs a call of this process.
func (o *owner) answer(ctx context.Context, req request) (reply, error) {
	if !o.begin() {
		return reply{}, errClosed
	}
	defer o.inFlight.Done()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(o.working, cancel)()
	return req.run(ctx, o.index)
}

// serve runs a call of another process. Hanging up without a reply makes that
// process try again.
func (o *owner) serve(conn net.Conn) {
	defer conn.Close()
	var req request
	if json.NewEncoder(conn).Encode(greeting{protocol, os.Getpid()}) != nil {
		return
	}
	if err := json.NewDecoder(io.LimitReader(conn, maxRequestBytes)).Decode(&req); err != nil {
		return
	}
	silence := beat(conn)
	defer silence()
	if !o.begin() {
		<-o.gone
		return
	}
	defer o.inFlight.Done()

	ctx, cancel := context.WithCancel(o.working)
	defer cancel()
	go func() {
		_, _ = io.Copy(io.Discard, conn) // returns when either side hangs up
		cancel()
	}()
	// A client that is stopped and reads nothing must not hold up close.
	defer context.AfterFunc(ctx, func() { _ = conn.Close() })()
	encoded := o.encodedReply(ctx, req)
	if silence(); ctx.Err() == nil {
		_, _ = conn.Write(encoded) // fails only if the client has left
	}
}

func (o *owner) encodedReply(ctx context.Context, req request) (encoded []byte) {
	var err error
	defer func() {
		// In the owner's own requests, the graph recovers a panic.
		if p := recover(); p != nil {
			err = fmt.Errorf("the process that holds the index panicked: %v", p)
		}
		if err != nil {
			encoded, _ = json.Marshal(failure(err)) // two strings cannot fail
		}
	}()
	var r reply
	if r, err = req.run(ctx, o.index); err == nil {
		encoded, err = json.Marshal(r)
	}
	return encoded
}

// beat sends heartbeats until silence is called. None follows that call.
func beat(conn net.Conn) (silence func()) {
	stop, stopped := make(chan struct{}), make(chan struct{})
	go func() {
		defer close(stopped)
		for {
			select {
			case <-stop:
				return
			case <-time.After(heartbeat):
				_, _ = conn.Write([]byte(" ")) // serve notices a client that has left
			}
		}
	}()
	return sync.OnceFunc(func() {
		close(stop)
		<-stopped
	})
}
