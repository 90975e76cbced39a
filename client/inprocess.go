package client

import (
	"bytes"
	"io"
	"net/http"
)

// InProcess returns a client that calls h directly, with no port. Give it a
// gateway's Local handler.
func InProcess(h http.Handler) *Client {
	return &Client{base: "http://localhost", do: func(req *http.Request) (*http.Response, error) {
		w := reply{header: http.Header{}, status: http.StatusOK}
		h.ServeHTTP(&w, req)
		// As over a network, a caller that gave up gets its own error.
		if err := req.Context().Err(); err != nil {
			return nil, err
		}
		return &http.Response{StatusCode: w.status, Header: w.header, Body: io.NopCloser(&w.Buffer)}, nil
	}}
}

// reply collects what a handler writes. httptest has such a type, but would
// link package testing into every program.
type reply struct {
	bytes.Buffer
	header http.Header
	status int
}

func (r *reply) Header() http.Header    { return r.header }
func (r *reply) WriteHeader(status int) { r.status = status }
