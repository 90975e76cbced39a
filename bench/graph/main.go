// Command graph times one graph of 7 nodes and 2 branches on this engine and on
// LangGraph, in alternate rounds. Every run visits all 7 nodes.
//
//	pip install langgraph
//	go run ./bench/graph
//
// The interpreter is $PYTHON, or else python3 from PATH. It exits 1 if the engine
// is less than 20 times as fast.
package main

import (
	"bufio"
	"cmp"
	"context"
	_ "embed"
	"fmt"
	"log"
	"os"
	"os/exec"
	"slices"
	"time"

	"github.com/sluice/sluice/graph"
)

//go:embed peer.py
var peer string

const (
	rounds   = 15
	ourRuns  = 5000 // in a round
	peerRuns = 100
	target   = 20
)

func main() {
	log.SetFlags(0)
	if err := compare(); err != nil {
		log.Fatal(err)
	}
}

func compare() error {
	g, err := compile()
	if err != nil {
		return err
	}
	python := exec.Command(cmp.Or(os.Getenv("PYTHON"), "python3"), "-c", peer)
	python.Env = append(os.Environ(), "LANGSMITH_TRACING_V2=false") // tracing would upload each run
	python.Stderr = os.Stderr
	stdin, err := python.StdinPipe()
	if err != nil {
		return err
	}
	stdout, err := python.StdoutPipe()
	if err != nil {
		return err
	}
	replies := bufio.NewReader(stdout)
	var version string
	if err = python.Start(); err == nil {
		defer func() { _, _ = stdin.Close(), python.Wait() }()
		_, err = fmt.Fscanln(replies, &version)
	}
	if err != nil {
		return fmt.Errorf("cannot start LangGraph (%w): set PYTHON to an interpreter that has it", err)
	}

	var ours, theirs []float64 // seconds a run
	for range rounds {
		began := time.Now()
		for range ourRuns {
			r, err := g.Run(context.Background(), 0, graph.Input{})
			if err != nil {
				return err
			}
			if r.State != 7 {
				return fmt.Errorf("a run took the path %q, not all 7 nodes", r.Path)
			}
		}
		ours = append(ours, time.Since(began).Seconds()/ourRuns)

		var seconds float64
		fmt.Fprintln(stdin, peerRuns)
		if _, err := fmt.Fscanln(replies, &seconds); err != nil {
			return fmt.Errorf("LangGraph stopped: %w", err)
		}
		theirs = append(theirs, seconds/peerRuns)
	}

	fmt.Printf("%-20s %10s %10s %10s\n", "µs a run", "median", "fastest", "slowest")
	median := report("graph", ours)
	ratio := report("LangGraph "+version, theirs) / median
	fmt.Printf("%.0f times as fast, over %d rounds\n", ratio, rounds)
	if ratio < target {
		return fmt.Errorf("that is short of %d times", target)
	}
	return nil
}

// report prints a row and returns its median.
func report(name string, seconds []float64) float64 {
	slices.Sort(seconds)
	median := seconds[len(seconds)/2]
	fmt.Printf("%-20s %10.1f %10.1f %10.1f\n", name, median*1e6, seconds[0]*1e6, seconds[len(seconds)-1]*1e6)
	return median
}

// compile builds the graph in peer.py. Its state counts the steps.
func compile() (*graph.Graph[int], error) {
	node := func(name string, sets ...graph.Fact) graph.Node[int] {
		return graph.Node[int]{Name: name, Sets: sets, Run: func(_ context.Context, steps *int, step *graph.Step) error {
			*steps++
			for _, f := range sets {
				step.Set(f, true)
			}
			return nil
		}}
	}
	return graph.Compile(graph.Spec[int]{
		Nodes: []graph.Node[int]{
			node("retrieve"), node("route", "hit"), node("rerank"), node("guard_input", "safe"),
			node("generate"), node("guard_output"), node("audit"),
		},
		Edges: []graph.Edge{
			{From: graph.Start, To: "retrieve"},
			{From: "retrieve", To: "route"},
			{From: "route", To: "rerank", When: graph.When("hit")},
			{From: "route", To: "guard_input"},
			{From: "rerank", To: "guard_input"},
			{From: "guard_input", To: "generate", When: graph.When("safe")},
			{From: "guard_input", To: "audit"},
			{From: "generate", To: "guard_output"},
			{From: "guard_output", To: "audit"},
		},
		Last: "audit",
	})
}
