package graph

import (
	"context"
	"errors"

	"github.com/cloudwego/eino/compose"
)

var errStop = errors.New("the run stopped")

func key[S any](n *node[S]) string {
	switch {
	case n == nil:
		return compose.END
	case n.Name == Start:
		return compose.START
	}
	return ":" + n.Name
}

func (g *Graph[S]) build() (err error) {
	eg := compose.NewGraph[*walk[S], *walk[S]]()
	for _, n := range g.nodes {
		if n != g.start {
			_ = eg.AddLambdaNode(key(n), compose.InvokableLambda(func(_ context.Context, w *walk[S]) (*walk[S], error) {
				if !w.visit(n) {
					return nil, errStop
				}
				return w, nil
			}))
		}
	}
	for _, n := range g.nodes {
		ends := map[string]bool{}
		for _, e := range n.edges {
			ends[key(e.to)] = true
		}
		if n.onFailure != nil {
			ends[key(n.onFailure.to)] = true
		}
		if len(ends) == 1 {
			_ = eg.AddEdge(key(n), key(n.edges[0].to))
			continue
		}
		_ = eg.AddBranch(key(n), compose.NewGraphBranch(func(_ context.Context, w *walk[S]) (string, error) { return key(w.at), nil }, ends))
	}
	g.runnable, err = eg.Compile(context.Background(), compose.WithMaxRunSteps(1<<30))
	return err
}

func (g *Graph[S]) drive(w *walk[S]) error {
	_, err := g.runnable.Invoke(context.Background(), w)
	return err
}
