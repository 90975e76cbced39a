package client_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/sluice/sluice/client"
)

// both returns a client of h by URL, and one in process.
func both(t *testing.T, h http.HandlerFunc) []*client.Client {
	t.Helper()
	server := httptest.NewServer(h)
	t.Cleanup(server.Close)
	remote, err := client.New(server.URL+"/", "key\r\n")
	if err != nil {
		t.Fatal(err)
	}
	return []*client.Client{remote, client.InProcess(h)}
}

func TestRequestAndReply(t *testing.T) {
	const reply = `{"answer": "27 days [1]", "grounded": true, "a_newer_field": 1}` + "\n"
	var sent string
	clients := both(t, func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		sent = fmt.Sprintf("%s %s %s%s", r.Method, r.URL.Path, body, r.Header.Get("Authorization"))
		fmt.Fprint(w, reply)
	})
	for i, c := range clients {
		got, err := c.Query(t.Context(), client.QueryRequest{SearchRequest: client.SearchRequest{Query: "Kept?", Rerank: new(false)}})
		if err != nil || got.Answer != "27 days [1]" || !got.Grounded || string(got.Body) != reply {
			t.Errorf("reply %+v (%v)", got, err)
		}
		if want := `POST /query {"query":"Kept?","rerank":false}` + []string{"Bearer key", ""}[i]; sent != want {
			t.Errorf("sent %q, want %q", sent, want)
		}
	}
}

func TestErrors(t *testing.T) {
	for body, want := range map[string]client.Error{
		`{"error": "Too long.", "code": "VALIDATION_ERROR"}`:   {Status: 422, Code: client.CodeValidation, Message: "Too long."},
		`{"detail": {"error": "Wait.", "code": "RATE_LIMIT"}}`: {Status: 429, Code: client.CodeRateLimit, Message: "Wait."},
		`{"detail": "Not Found"}`:                              {Status: 404, Message: "404 Not Found, and not as a Sluice gateway does"},
		`<html>`:                                               {Status: 307, Message: "Check the address"},
	} {
		for _, c := range both(t, func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Retry-After", "7")
			w.Header().Set("Location", "/elsewhere")
			w.WriteHeader(want.Status)
			fmt.Fprint(w, body)
		}) {
			_, err := c.Health(t.Context())
			e, ok := errors.AsType[*client.Error](err)
			if !ok || e.Status != want.Status || e.Code != want.Code || !strings.Contains(e.Error(), want.Message) || e.RetryAfter != 7*time.Second || string(e.Body) != body {
				t.Errorf("%s became %#v", body, err)
			}
		}
	}
}

func TestAnotherServerIsNamedAsSuch(t *testing.T) {
	for _, c := range both(t, func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "<html>") }) {
		if _, err := c.IndexStatus(t.Context()); err == nil || !strings.Contains(err.Error(), "check the address") {
			t.Errorf("error %v", err)
		}
	}
}

func TestBadAddress(t *testing.T) {
	for _, address := range []string{"", "localhost:1", "127.0.0.1:1", "ftp://localhost", "http://", "http://localhost/?key=a"} {
		if _, err := client.New(address, ""); err == nil || !strings.Contains(err.Error(), "write it as") {
			t.Errorf("%q: %v", address, err)
		}
	}
}

// A question in another encoding would reach the gateway as other words.
func TestTextThatIsNotUTF8IsRefused(t *testing.T) {
	for _, c := range both(t, func(http.ResponseWriter, *http.Request) { t.Error("the request was sent") }) {
		if _, err := c.Search(t.Context(), client.SearchRequest{Query: "Gr\xf6\xdfe"}); err == nil || !strings.Contains(err.Error(), "UTF-8") {
			t.Errorf("error %v", err)
		}
	}
}

func Example() {
	c, err := client.New("http://127.0.0.1:8787", "the API key")
	if err != nil {
		fmt.Println(err)
		return
	}
	reply, err := c.Query(context.Background(), client.QueryRequest{
		SearchRequest: client.SearchRequest{Query: "How long are backups kept?", Scope: []string{"ops"}},
	})
	if err != nil {
		fmt.Println(err)
		return
	}
	fmt.Println(reply.Answer)
	for i, c := range reply.Citations {
		fmt.Printf("[%d] %s:%d\n", i+1, c.Source, c.StartLine)
	}
}
