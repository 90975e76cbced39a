package graph

import (
	"context"
	"fmt"
	"slices"
	"sync"
)

// A Branch is one arm of a [Parallel] node, with a result of type R.
type Branch[S, R any] struct {
	Name    string
	Effects []Effect
	// Run gets a shallow copy of the state, so it must not write through the
	// pointers, maps or slices in it. It can read facts, but not set them.
	Run func(ctx context.Context, state S, step *Step) (R, error)
}

// Parallel makes a node that runs the branches side by side, and then gives join
// their results in the order of the branches. The first to fail cancels the
// others, and fails the node once all have returned. The Sets and Effects of the
// node that it returns are those of join.
func Parallel[S, R any](name string, join func(ctx context.Context, state *S, step *Step, results []R) error, branches ...Branch[S, R]) Node[S] {
	branches = slices.Clone(branches)
	arms := make([]Arm, len(branches))
	for i, b := range branches {
		arms[i] = Arm{Name: b.Name, Effects: slices.Clone(b.Effects)}
	}
	run := func(ctx context.Context, state *S, step *Step) error {
		results := make([]R, len(branches))
		armCtx, cancel := context.WithCancelCause(ctx)
		defer cancel(nil)
		var running sync.WaitGroup
		for i, b := range branches {
			running.Go(func() {
				err := errExited
				defer func() {
					if err != nil {
						cancel(fmt.Errorf("branch %q: %w", b.Name, err))
					}
				}()
				arm := &Step{run: step.run, ctx: armCtx, name: step.name + "/" + b.Name, effects: arms[i].Effects, parent: step}
				err = arm.do(func() (err error) {
					results[i], err = b.Run(armCtx, *state, arm)
					return err
				})
			})
		}
		running.Wait()
		if err := context.Cause(armCtx); err != nil {
			return err
		}
		return join(ctx, state, step, results)
	}
	if join == nil || slices.ContainsFunc(branches, func(b Branch[S, R]) bool { return b.Run == nil }) {
		run = nil // for Compile to report
	}
	return Node[S]{Name: name, Run: run, arms: arms}
}
