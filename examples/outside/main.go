// Outside shows a module of your own that defines a task and runs a graph.
package main

import (
	"context"
	"fmt"
	"log"

	"github.com/accelnode/accelnode/host/graph"
	"github.com/accelnode/accelnode/host/media"
	"github.com/accelnode/accelnode/host/stream"
	"github.com/accelnode/accelnode/host/task"
	"github.com/accelnode/accelnode/rm"
)

// smooth averages each byte with its two neighbours. The runtime cuts the
// tiles and supplies the edges, so the kernel is just the loop.
var smooth = &task.Task{
	Name: "smooth", In: []task.Port{{Name: "samples"}}, Out: []task.Port{{Name: "mean"}},
	Bind: func(c *task.Call) error {
		c.Read(stream.Pattern{Axes: []stream.Axis{stream.Tiled(0, 1, 1)}})
		c.Write(c.In[0])
		return nil
	},
	Reference: func(_ *task.Call, t *task.Tile) error {
		for i := range t.Box[0].Len() {
			in := t.In[0].Data[i:]
			t.Out[0].Data[i] = byte((int(in[0]) + int(in[1]) + int(in[2])) / 3)
		}
		return nil
	},
}

func main() {
	source, result := media.NewMemory(stream.Single(stream.Array(stream.U8, 7))), new(media.Memory)
	copy(source.View(0).Data, []byte{30, 0, 0, 90, 0, 0, 60})

	var g graph.Graph
	in, err := g.Input("in", source.Layout())
	check(err)
	mean, err := g.Apply(smooth, nil, in.Streams[0])
	check(err)
	check(g.Output("out", graph.Single(mean[0])))

	job := rm.Job{Graph: &g, Inputs: map[string]graph.Source{"in": source}, Outputs: map[string]graph.Writer{"out": result}}
	_, err = rm.Open(rm.Config{}).Run(context.Background(), job)
	check(err)
	fmt.Println(result.View(0).Data)
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
