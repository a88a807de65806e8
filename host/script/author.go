package script

import (
	"errors"
	"fmt"
	"strings"

	"go.starlark.net/starlark"

	"github.com/accelnode/accelnode/host/graph"
	"github.com/accelnode/accelnode/host/task"
)

// An author is a running main. Starlark gives an operator no thread, so it
// finds this through its operands.
type author struct {
	thread *starlark.Thread
	tasks  task.Registry
}

func (a author) At() string           { return innermost(a.thread.CallStack()) }
func (a author) Tasks() task.Registry { return a.tasks }

// graph returns the graph that v is in.
func (v value) graph() *graph.Graph { return v.Streams[0].Graph() }

// taskNamed returns a task that a function of this package is built on, and sets
// the graph to blame the current line.
func taskNamed(g *graph.Graph, name string) (*task.Task, error) {
	t, ok := g.Author.Tasks()[name]
	if !ok {
		return nil, fmt.Errorf("this needs the task %q; load the script with the built-in tasks", name)
	}
	g.At = g.Author.At()
	return t, nil
}

// applyNamed calls such a task. Its errors speak of what the script wrote, not of the task.
func applyNamed(g *graph.Graph, name string, args task.Args, in ...graph.Stream) ([]graph.Stream, error) {
	t, err := taskNamed(g, name)
	if err != nil {
		return nil, err
	}
	out, err := g.Apply(t, args, in...)
	if err != nil {
		return nil, bare(err, g, name)
	}
	return out, nil
}

// bare removes the place and the task from an error of the graph, so that it can
// speak of what the script wrote.
func bare(err error, g *graph.Graph, task string) error {
	return errors.New(strings.TrimPrefix(err.Error(), fmt.Sprintf("%s: task %q: ", g.At, task)))
}

// named puts the name of a function before its error, if there is one.
func named(function string, err error) error {
	if err == nil || strings.HasPrefix(err.Error(), function+": ") {
		return err
	}
	return fmt.Errorf("%s: %w", function, err)
}
