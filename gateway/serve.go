package gateway

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"net/http"
	"net/netip"
	"strings"
	"syscall"
	"time"
)

const (
	headerTimeout   = 10 * time.Second
	transferTimeout = 30 * time.Second // to read a request, or to write a reply
	idleTimeout     = 2 * time.Minute
	maxHeaderBytes  = 64 << 10

	// wsaeaddrinuse is EADDRINUSE on Windows, where syscall's is a stand-in.
	wsaeaddrinuse = syscall.Errno(10048)
)

// Listen opens a port on a loopback address, or on 127.0.0.1 for "localhost".
// Port 0 picks a free one.
func Listen(ctx context.Context, host string, port int) (net.Listener, error) {
	if strings.EqualFold(host, "localhost") {
		host = "127.0.0.1" // a hosts file can point the name anywhere
	}
	ip, err := netip.ParseAddr(host)
	if err != nil || !ip.IsLoopback() {
		return nil, fmt.Errorf("will not listen on %q: Sluice has no TLS, and serves only this machine. Set api.host to 127.0.0.1, and reach it from elsewhere through an SSH tunnel", host)
	}
	ln, err := new(net.ListenConfig).Listen(ctx, "tcp", net.JoinHostPort(ip.String(), fmt.Sprint(port)))
	switch {
	case errors.Is(err, syscall.EADDRINUSE) || errors.Is(err, wsaeaddrinuse):
		return nil, fmt.Errorf("port %d is already in use, perhaps by another `sluice serve`. Stop that program, or choose another port with --port", port)
	case errors.Is(err, fs.ErrPermission):
		return nil, fmt.Errorf("this user may not listen on port %d. Choose one above 1023 with --port", port)
	case err != nil:
		return nil, fmt.Errorf("%w. Check api.host and the port", err)
	}
	return ln, nil
}

// Serve answers requests on ln until ctx ends. It then gives those in progress
// ten seconds, cancels the rest, and returns when all of them are in the log.
func (g *Gateway) Serve(ctx context.Context, ln net.Listener) error {
	requests, cancel := context.WithCancel(context.WithoutCancel(ctx))
	defer cancel()
	server := &http.Server{
		Handler:           g.engine,
		BaseContext:       func(net.Listener) context.Context { return requests },
		ReadHeaderTimeout: headerTimeout,
		ReadTimeout:       transferTimeout,
		IdleTimeout:       idleTimeout,
		MaxHeaderBytes:    maxHeaderBytes,
		ErrorLog:          g.errors,
		// The server would answer "OPTIONS *" itself, unrecorded.
		DisableGeneralOptionsHandler: true,
	}
	failed := make(chan error, 1)
	go func() { failed <- server.Serve(ln) }()
	var err error
	select {
	case err = <-failed:
	case <-ctx.Done():
	}

	if !shutDown(server, g.grace) {
		cancel()
		shutDown(server, time.Second) // time to tell the clients
		err = errors.Join(err, server.Close())
	}
	g.drain()
	return err
}

// shutDown reports whether every request ended in time.
func shutDown(server *http.Server, wait time.Duration) bool {
	ctx, cancel := context.WithTimeout(context.Background(), wait)
	defer cancel()
	return server.Shutdown(ctx) == nil
}
