package client

import (
	"fmt"
	"net/http"
	"net/url"
	"strings"

	"github.com/sluice/sluice/internal/egress"
)

// New returns a client for the gateway at address, such as
// http://127.0.0.1:8787. The key may be empty if the gateway waives it. The
// client uses no proxy and follows no redirect.
func New(address, key string) (*Client, error) {
	base, err := url.Parse(address)
	if err != nil || base.Scheme != "http" && base.Scheme != "https" || base.Host == "" || base.User != nil || strings.ContainsAny(address, "?#") {
		return nil, fmt.Errorf("%q is not a gateway's address; write it as http://127.0.0.1:8787", address)
	}
	web := egress.Gateway(base)
	return &Client{
		base: strings.TrimRight(base.String(), "/"),
		key:  strings.TrimSpace(key), // a key file ends with a newline
		do: func(req *http.Request) (*http.Response, error) {
			resp, err := web.Do(req)
			if err != nil && req.Context().Err() == nil {
				err = fmt.Errorf("cannot reach the gateway; check that `sluice serve` is running at %s: %w", base, err)
			}
			return resp, err
		},
	}, nil
}
