// Sluice answers questions from a private folder of documents, with checked
// citations. This package is flags, wiring and printing; docs/cli.md is its manual.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"
)

// Exit statuses. A command's error means exitBadInput unless it is an exitStatus.
const (
	exitFailed      exitStatus = 1 // a check ran, and did not pass
	exitBadInput    exitStatus = 2
	exitInterrupted exitStatus = 130
)

// exitStatus is the error of a command that has already said what went wrong.
type exitStatus int

func (s exitStatus) Error() string { return fmt.Sprintf("exit status %d", int(s)) }

// commands holds the constructor of each command. A file adds its own in init.
var commands []func() *cobra.Command

func main() { os.Exit(int(run())) }

func run() exitStatus {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	context.AfterFunc(ctx, stop) // so that a second signal ends the process at once

	root := &cobra.Command{Use: "sluice", SilenceErrors: true, SilenceUsage: true}
	for _, command := range commands {
		root.AddCommand(command())
	}
	err := root.ExecuteContext(ctx)
	var status exitStatus
	switch {
	case err == nil || errors.As(err, &status):
		return status
	case ctx.Err() != nil:
		return exitInterrupted
	}
	fmt.Fprintln(os.Stderr, "sluice:", printable(err.Error()))
	return exitBadInput
}
