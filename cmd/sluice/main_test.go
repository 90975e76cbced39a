package main

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/sluice/sluice"
	"github.com/sluice/sluice/internal/hub"
	"github.com/sluice/sluice/internal/testenv"
)

// TestMain puts this program on PATH as sluice, so that every test runs the
// real main in a process of its own.
func TestMain(m *testing.M) {
	// No test may reach the developer's own Ollama. One that wants a model names its own server.
	sluice.Defaults = strings.Replace(sluice.Defaults, "provider: auto", "provider: none", 1)
	testscript.Main(m, map[string]func(){"sluice": main})
}

// TestScripts runs transcripts on a machine that cannot get the models.
func TestScripts(t *testing.T) { runScripts(t, "testdata", t.TempDir()) }

func TestScriptsWithModels(t *testing.T) { runScripts(t, "testdata/models", models(t)) }

// models returns a Hugging Face cache with the English models.
func models(t *testing.T) string { return testenv.Hub(t, hub.Embedder, hub.Reranker).Dir }

// environment gives a process a home under work, and keeps it off the network.
func environment(work, cache string) []string {
	return []string{"SLUICE_HOME=" + filepath.Join(work, "home"), "HF_HUB_CACHE=" + cache, "HF_HUB_OFFLINE=1"}
}

// runScripts starts each script in dir beside its own copy of testdata/notes.
func runScripts(t *testing.T, dir, cache string) {
	testscript.Run(t, testscript.Params{
		Dir:                 dir,
		RequireExplicitExec: true,
		Cmds:                map[string]func(*testscript.TestScript, bool, []string){"exits": exits},
		Setup: func(env *testscript.Env) error {
			env.Vars = append(env.Vars, environment(env.WorkDir, cache)...)
			return os.CopyFS(filepath.Join(env.WorkDir, "notes"), os.DirFS("testdata/notes"))
		},
	})
}

// exits STATUS PROGRAM ARGUMENT... runs a program that must end with that status.
func exits(ts *testscript.TestScript, neg bool, args []string) {
	if neg || len(args) < 2 {
		ts.Fatalf("usage: exits STATUS PROGRAM ARGUMENT...")
	}
	if got := strconv.Itoa(exitCode(ts.Exec(args[1], args[2:]...))); got != args[0] {
		ts.Fatalf("exit status %s, want %s", got, args[0])
	}
}

func exitCode(err error) int {
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		return exit.ExitCode()
	} else if err != nil {
		panic(fmt.Sprint("the program did not run: ", err))
	}
	return 0
}
