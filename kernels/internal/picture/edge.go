package picture

import (
	"slices"

	"github.com/accelnode/accelnode/host/stream"
	"github.com/accelnode/accelnode/host/task"
)

// EdgeParam is the parameter that picks an edge rule. Its choices are in the
// order of the rules.
var EdgeParam = task.Param{
	Name: "edge", Default: task.Text("clamp"),
	Doc:     `What lies outside: SciPy's modes "nearest", "reflect", "wrap" and "constant" with 0, in that order.`,
	Choices: []task.Value{task.Text("clamp"), task.Text("mirror"), task.Text("wrap"), task.Text("constant")},
}

// Edge returns the edge that a call's EdgeParam picks.
func Edge(c *task.Call) stream.Edge {
	return stream.Edge{Rule: stream.Rule(slices.Index(EdgeParam.Choices, c.Args[EdgeParam.Name]))}
}
