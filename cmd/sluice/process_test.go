package main

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/sluice/sluice/client"
)

// machine is a working folder with a home and a copy of testdata/notes.
type machine struct {
	*testing.T
	work string
	env  []string
}

// newMachine takes models from cache, and keyword search is all there is if it is empty.
func newMachine(t *testing.T, cache string) *machine {
	m := &machine{T: t, work: t.TempDir()}
	m.env = append(environment(m.work, cache), "SYSTEMROOT="+os.Getenv("SYSTEMROOT"))
	m.must(os.CopyFS(m.path("notes"), os.DirFS("testdata/notes")))
	return m
}

func (m *machine) must(err error) {
	m.Helper()
	if err != nil {
		m.Fatal(err)
	}
}

func (m *machine) path(name string) string { return filepath.Join(m.work, name) }

func (m *machine) write(name, text string) {
	m.Helper()
	m.must(os.MkdirAll(filepath.Dir(m.path(name)), 0o700))
	m.must(os.WriteFile(m.path(name), []byte(text), 0o600))
}

func (m *machine) command(args ...string) *exec.Cmd {
	cmd := exec.CommandContext(m.Context(), "sluice", args...)
	cmd.Dir, cmd.Env = m.work, m.env
	return cmd
}

// process is a command whose output, both streams, can be read while it runs.
type process struct {
	*machine
	cmd *exec.Cmd
	log string
}

func (m *machine) start(args ...string) *process {
	m.Helper()
	log, err := os.CreateTemp(m.work, "log")
	m.must(err)
	defer log.Close()
	p := &process{m, m.command(args...), log.Name()}
	p.cmd.Stdout, p.cmd.Stderr = log, log
	m.must(p.cmd.Start())
	m.Cleanup(func() { _ = p.cmd.Wait() }) // the end of the test's context has killed it
	return p
}

func (p *process) output() string {
	text, err := os.ReadFile(p.log)
	p.must(err)
	return string(text)
}

// ends waits for the process to end with that status and that in its output.
func (p *process) ends(status int, patterns ...string) string {
	p.Helper()
	got, output := exitCode(p.cmd.Wait()), p.output()
	if got != status {
		p.Fatalf("%v: exit status %d, want %d\n%s", p.cmd.Args, got, status, output)
	}
	for _, pattern := range patterns {
		if !regexp.MustCompile(pattern).MatchString(output) {
			p.Fatalf("%v: no %q in\n%s", p.cmd.Args, pattern, output)
		}
	}
	return output
}

// says waits for the output to match, and returns the pattern's last group.
func (p *process) says(pattern string) string {
	p.Helper()
	var match []string
	if !eventually(func() bool {
		match = regexp.MustCompile(pattern).FindStringSubmatch(p.output())
		return match != nil
	}) {
		p.Fatalf("%v: no %q in\n%s", p.cmd.Args, pattern, p.output())
	}
	return match[len(match)-1]
}

// eventually is patient because it tests effects, not speed.
func eventually(done func() bool) bool {
	for end := time.Now().Add(time.Minute); time.Now().Before(end); time.Sleep(10 * time.Millisecond) {
		if done() {
			return true
		}
	}
	return false
}

// decode runs a command with --json.
func (m *machine) decode(into any, args ...string) {
	m.Helper()
	var stderr strings.Builder
	cmd := m.command(append(args, "--json")...)
	cmd.Stderr = &stderr
	body, err := cmd.Output()
	if err != nil {
		m.Fatalf("%v: %v\n%s", args, err, &stderr)
	}
	m.must(json.Unmarshal(body, into))
}

// serve starts a server for notes on a free port, with room for a test's polling.
func (m *machine) serve() (*process, *client.Client) {
	m.Helper()
	m.write("serve.yaml", "api: {rate_limit: {max_requests: 1000000}}")
	p := m.start("serve", "--corpus", "notes", "--port", "0", "--config", "serve.yaml")
	url := p.says(`Listening on (http://127\.0\.0\.1:\d+)\n`)
	key, err := os.ReadFile(p.says(`The API key is in (.*)\n`))
	m.must(err)
	c, err := client.New(url, strings.TrimSpace(string(key)))
	m.must(err)
	return p, c
}

// finds waits until a server's best file for text is source, or none if that is empty.
func (m *machine) finds(c *client.Client, text, source string) {
	m.Helper()
	var got string
	if !eventually(func() bool {
		reply, err := c.Search(m.Context(), client.SearchRequest{Query: text, Mode: "keyword"})
		m.must(err)
		if got = ""; len(reply.Chunks) > 0 {
			got = reply.Chunks[0].Source
		}
		return got == source
	}) {
		m.Fatalf("%q finds %q, want %q", text, got, source)
	}
}
