package main

import (
	"context"
	"fmt"
	"net"
	"sync"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/sync/errgroup"

	"github.com/sluice/sluice/gateway"
	"github.com/sluice/sluice/retrieval"
)

func serveCommand() *cobra.Command {
	a := app{watch: true, writes: true}
	var port uint16
	cmd := &cobra.Command{
		Use:   "serve",
		Short: "Serve the HTTP API, and follow changes to the folder",
		Long: `Serve the HTTP API on this machine, and follow changes to the folder.
It answers at once, by keyword until the vectors are ready. Ctrl-C or SIGTERM stops it
when the requests in progress are answered.`,
		Example: `  sluice serve --corpus ~/notes
  curl localhost:8787/query -H "Authorization: Bearer $KEY" --json '{"query": "Who owns billing?"}'`,
		Args: arguments(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			return a.run(cmd, func(ctx context.Context) error {
				if cmd.Flag("port").Changed {
					a.config.API.Port = int(port)
				}
				return a.serve(ctx)
			})
		},
	}
	a.corpusFlag(cmd)
	cmd.Flags().Uint16Var(&port, "port", 0, "listen on this `PORT`; 0 picks a free one (default: api.port, which is 8787)")
	return cmd
}

func (a *app) serve(ctx context.Context) error {
	listener, err := gateway.Listen(ctx, a.config.API.Host, a.config.API.Port)
	if err != nil {
		return err
	}
	defer listener.Close()
	a.announce(listener.Addr())

	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error { return a.gateway.Serve(ctx, listener) })
	group.Go(func() error { a.firstScan(ctx); return nil })
	if err := group.Wait(); err != nil {
		return fmt.Errorf("the server failed: %w", err)
	}
	a.out.println("Stopped.")
	return nil
}

func (a *app) announce(address net.Addr) {
	a.out.println("Listening on ", a.out.paint(bold, "http://"+address.String()))
	key := "The API key is SLUICE_API_KEY"
	if a.home.APIKeyFile != "" {
		key = "The API key is in " + oneLine(a.home.APIKeyFile)
	}
	if a.config.Security.APIKeyOptional {
		key += "; callers on this machine may leave it out"
	}
	a.out.println(key)
}

// firstScan reports on the folder. A fault does not stop the server, which
// follows the folder: an empty one may be about to fill.
func (a *app) firstScan(ctx context.Context) {
	remember := sync.OnceValue(a.remember)
	// Other commands can use the corpus long before its vectors are ready.
	s, err := a.refresh(ctx, func(retrieval.Status, time.Duration) bool { return remember() == nil })
	if err == nil {
		err = remember()
	}
	switch {
	case ctx.Err() != nil:
	case err != nil:
		a.errs.notices([]string{err.Error()})
	default:
		a.out.println("Indexed ", size(s), ", and watching for changes.")
		faults, _ := splitSkipped(s)
		a.errs.faults(faults, s.Warnings)
		a.errs.notices(s.Notices)
	}
}
