package egress

import (
	"errors"
	"net/url"
	"testing"
)

// Nothing here connects: it tests the two decisions that come before a connection.
func TestAModelServerIsLoopbackOrTrusted(t *testing.T) {
	trusted := []string{"gpu.example", "2001:db8::1"}
	for host, want := range map[string]bool{
		"127.0.0.1": true, "127.8.0.1": true, "[::1]": true, "[::ffff:127.0.0.1]": true, "LocalHost": true,
		"GPU.example.": true, "[2001:DB8:0::1]": true,
		"192.0.2.1": false, "0.0.0.0": false, "localhost.example": false, "127.0.0.1.example": false, "a.gpu.example": false,
	} {
		_, err := ModelServer(&url.URL{Scheme: "http", Host: host + ":1"}, trusted)
		if got := !errors.Is(err, ErrUntrusted); got != want {
			t.Errorf("%s allowed: %v, want %v", host, got, want)
		}
	}
	for address, want := range map[string]error{"127.0.0.1:1": nil, "[::1]:1": nil, "192.0.2.1:1": ErrUntrusted, "[2001:db8::1]:1": ErrUntrusted} {
		if got := onlyLoopback("tcp", address, nil); !errors.Is(got, want) {
			t.Errorf("localhost resolved to %s: %v, want %v", address, got, want)
		}
	}
}
