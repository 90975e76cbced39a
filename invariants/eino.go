package invariants

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/cloudwego/eino/compose"

	"github.com/sluice/sluice/graph"
)

// An EinoGraph is a compose.Graph, Chain or Workflow.
type EinoGraph[I, O any] interface {
	Compile(context.Context, ...compose.GraphCompileOption) (compose.Runnable[I, O], error)
}

// CompileEino compiles a plain eino graph, proves the rules on what eino built,
// and returns it only if all hold. It also refuses a node with no way in or no way
// out, which eino accepts. The nodes of a subgraph are named "SUB/NODE", and the
// two ends [graph.Start] and [graph.End].
//
// The proof covers runs that begin at the start and meet no error, interrupt or
// cancellation: eino has no edges for those, and resumes from whichever node a
// checkpoint names. List each multi-branch under [Rule.FanOut].
func CompileEino[I, O any](ctx context.Context, g EinoGraph[I, O], rules []Rule, options ...compose.GraphCompileOption) (compose.Runnable[I, O], error) {
	var built einoWatcher
	runnable, err := g.Compile(ctx, append(slices.Clone(options), compose.WithGraphCompileCallbacks(&built))...)
	if err != nil {
		return nil, err
	}
	if built.info == nil {
		return nil, errors.New("eino did not report the graph that it compiled")
	}
	m := newModel("/")
	m.foreign = true
	if err := m.addEino(built.info, graph.Start, ""); err != nil {
		return nil, err
	}
	var errs []error
	reached := m.downstream(start)
	for id, n := range m.nodes {
		if !reached[id] {
			errs = append(errs, fmt.Errorf("no edge leads from the start to %q; connect it or remove it", n.Name))
		} else if id != end && len(n.out) == 0 {
			errs = append(errs, fmt.Errorf("%q is a dead end; give it an edge", n.Name))
		}
	}
	if err := errors.Join(append(errs, m.check(rules))...); err != nil {
		return nil, err
	}
	return runnable, nil
}

type einoWatcher struct{ info *compose.GraphInfo }

func (w *einoWatcher) OnFinish(_ context.Context, info *compose.GraphInfo) { w.info = info }

// addEino adds a graph that begins at the node entry, flattened as a
// [graph.Topology] is.
func (m *Model) addEino(info *compose.GraphInfo, entry, prefix string) error {
	keys := slices.Sorted(maps.Keys(info.Nodes))
	leaving := map[string]string{compose.START: entry}
	for _, key := range keys {
		name := prefix + key
		leaving[key] = name
		if err := m.addNode(graph.NodeInfo{Name: name}); err != nil {
			return err
		}
		if sub := info.Nodes[key].GraphInfo; sub != nil {
			leaving[key] = name + m.separator + graph.End
			if err := errors.Join(m.addNode(graph.NodeInfo{Name: leaving[key]}), m.addEino(sub, name, name+m.separator)); err != nil {
				return err
			}
		}
	}
	for _, key := range append(keys, compose.START) {
		routers := [][]string{plain: info.Edges[key]}
		for _, branch := range info.Branches[key] {
			routers = append(routers, slices.Sorted(maps.Keys(branch.GetEndNode())))
		}
		for router, targets := range routers {
			for _, to := range targets {
				if to == compose.END {
					to = graph.End
				}
				if err := m.addEdge(graph.Edge{From: leaving[key], To: prefix + to}, router); err != nil {
					return err
				}
			}
		}
	}
	return nil
}
