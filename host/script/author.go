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

// find returns the graph of v, set to blame the current line, and a task that
// a function of the script package is built on.
func (v value) find(name string) (*graph.Graph, *task.Task, error) {
	g := v.Streams[0].Graph()
	t, ok := g.Author.Tasks()[name]
	if !ok {
		return nil, nil, fmt.Errorf("this needs the task %q; load the script with the built-in tasks", name)
	}
	g.At = g.Author.At()
	return g, t, nil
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
