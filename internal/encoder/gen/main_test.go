package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestOutputIsCurrent(t *testing.T) {
	for name, want := range generate() {
		got, err := os.ReadFile(filepath.Join("..", name))
		if err != nil {
			t.Fatal(err)
		}
		if strings.ReplaceAll(string(got), "\r\n", "\n") != want { // git may check out CRLF
			t.Errorf("%s is stale: run go generate ./internal/encoder", name)
		}
	}
}
