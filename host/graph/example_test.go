package graph_test

import (
	"fmt"
	"log"

	"github.com/accelnode/accelnode/host/graph"
	"github.com/accelnode/accelnode/host/stream"
	"github.com/accelnode/accelnode/host/task"
	"github.com/accelnode/accelnode/kernels/delay"
	"github.com/accelnode/accelnode/kernels/motion"
)

// This searches each frame in the one before it. Shapes are inferred as the graph
// is built, and it crosses to another process as plain data.
func Example() {
	var g graph.Graph
	video, err := g.Input("video", stream.Single(stream.Array(stream.U8, 640, 360, stream.Open)))
	if err != nil {
		log.Fatal(err)
	}
	old, err := g.Apply(delay.Task, nil, video.Streams[0])
	if err != nil {
		log.Fatal(err)
	}
	found, err := g.Apply(motion.Search, task.Args{"block": task.Int(8)}, video.Streams[0], old[0])
	if err != nil {
		log.Fatal(err)
	}
	if err := g.Output("vectors", graph.Single(found[0])); err != nil {
		log.Fatal(err)
	}

	data, err := g.Encode()
	if err != nil {
		log.Fatal(err)
	}
	again, err := graph.Decode(data, task.NewRegistry(delay.Task, motion.Search))
	if err != nil {
		log.Fatal(err)
	}
	out := again.Outputs[0]
	fmt.Println(out.Name, out.Streams[0].Type())
	// Output: vectors i16x2(±16)[x=80 y=45 t=open]
}
