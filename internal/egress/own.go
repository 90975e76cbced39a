package egress

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"
	"syscall"
)

// DialSocket connects to the unix socket at path.
func DialSocket(ctx context.Context, path string) (net.Conn, error) {
	return dialer().DialContext(ctx, "unix", path)
}

// Gateway returns a client that reaches the scheme, host and port of base and
// nothing else. Requests hold a key and private text, so it ignores the proxy
// variables and hands a redirect back as the response.
func Gateway(base *url.URL) *http.Client {
	return &http.Client{Transport: oneOrigin{*base, transport()}, CheckRedirect: noRedirect}
}

// ErrUntrusted means that a model server is neither on loopback nor trusted.
var ErrUntrusted = errors.New("the host is neither loopback nor trusted")

// ModelServer is like [Gateway], for a language model's server. Unless trusted
// lists the host of base, the client connects only to a loopback address.
func ModelServer(base *url.URL, trusted []string) (*http.Client, error) {
	d, host := dialer(), usualHost(base.Hostname())
	if !slices.ContainsFunc(trusted, func(t string) bool { return usualHost(t) == host }) {
		// Any other name is refused unresolved, since a look-up would leave the machine.
		if host != "localhost" && !isLoopback(host) {
			return nil, ErrUntrusted
		}
		d.Control = onlyLoopback
	}
	t := transport()
	t.DialContext = d.DialContext
	return &http.Client{Transport: oneOrigin{*base, t}, CheckRedirect: noRedirect}, nil
}

// onlyLoopback sees the address that a name resolved to, before any packet is sent.
func onlyLoopback(_, address string, _ syscall.RawConn) error {
	if host, _, _ := net.SplitHostPort(address); !isLoopback(host) {
		return ErrUntrusted
	}
	return nil
}

func isLoopback(host string) bool {
	ip, err := netip.ParseAddr(host)
	return err == nil && ip.IsLoopback()
}

func usualHost(host string) string {
	if ip, err := netip.ParseAddr(host); err == nil {
		return ip.Unmap().String()
	}
	return strings.ToLower(strings.TrimSuffix(host, "."))
}

func noRedirect(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }

type oneOrigin struct {
	base url.URL
	*http.Transport
}

func (o oneOrigin) RoundTrip(req *http.Request) (*http.Response, error) {
	if !sameOrigin(req.URL, &o.base) {
		return refuse(req, fmt.Errorf("this client reaches only %s://%s", o.base.Scheme, o.base.Host))
	}
	return o.Transport.RoundTrip(req)
}
