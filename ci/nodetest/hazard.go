package nodetest

import (
	"github.com/accelnode/accelnode/host/stream"
	"github.com/accelnode/accelnode/host/task"
)

// Hazard is a task of these nodes, with faults of the kinds that a caller might find.
var Hazard = &task.Task{
	Name: "hazard", In: []task.Port{{Name: "in"}}, Out: []task.Port{{Name: "out"}}, Params: []task.Param{{Name: "how", Default: task.Text("")}},
	Bind: func(c *task.Call) error {
		switch c.Text("how") {
		case "panic in Bind":
			panic("a fault")
		case "allocate":
			for all := [][]byte{}; ; c.Derived = all {
				all = append(all, make([]byte, 8<<20))
			}
		}
		c.Read(stream.Pointwise(1))
		c.Write(c.In[0])
		return nil
	},
	Reference: func(c *task.Call, _ *task.Tile) error {
		if c.Text("how") == "panic in the kernel" {
			panic("a fault")
		}
		return nil // it writes nothing
	},
}
