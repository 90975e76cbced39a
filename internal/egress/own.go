package egress

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"net/url"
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
