package task_test

import (
	"fmt"
	"log"
	"slices"

	"github.com/accelnode/accelnode/host/stream"
	"github.com/accelnode/accelnode/host/task"
)

// This declares a task, binds it to an input, and computes one tile as the engine would.
func Example() {
	peak := &task.Task{
		Name: "peak", Doc: "Keep the greatest sample of each block.",
		In: []task.Port{{Name: "samples"}}, Out: []task.Port{{Name: "peaks"}},
		Params: []task.Param{{Name: "block", Default: task.Int(2), Min: 1, Max: 64}},
		Bind: func(c *task.Call) error {
			in, block := c.In[0], c.Int("block")
			if in.Elem != stream.U8 || len(in.Dims) != 1 {
				return c.Refuse(0, "u8 of one dimension", "cast it first")
			}
			c.Read(stream.Pattern{Axes: []stream.Axis{stream.Tiled(0, block, 0)}})
			c.Write(stream.Array(stream.U8, stream.CeilDiv(in.Dims[0].Size, block)))
			return nil
		},
		Reference: func(c *task.Call, t *task.Tile) error {
			block := c.Int("block")
			for i := t.Box[0].Lo; i < t.Box[0].Hi; i++ {
				stream.Row[uint8](t.Out[0], i)[0] = slices.Max(stream.Row[uint8](t.In[0], i*block)[:block])
			}
			return nil
		},
	}

	call, err := peak.Call(task.Args{"block": task.Int(3)}, stream.Array(stream.U8, 6))
	if err != nil {
		log.Fatal(err)
	}
	in, out := stream.NewView(stream.U8, call.In[0].Box()), stream.NewView(stream.U8, call.Out[0].Box())
	copy(in.Data, []byte{1, 9, 4, 7, 2, 3})
	if err := peak.Reference(call, &task.Tile{Box: out.Box, In: []stream.View{in}, Out: []stream.View{out}}); err != nil {
		log.Fatal(err)
	}
	fmt.Println(call.Out[0], stream.Row[uint8](out, 0))
	// Output: u8[x=2] [9 7]
}
