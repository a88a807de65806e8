package script

import (
	"fmt"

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
