package rm_test

import (
	"context"
	"fmt"
	"log"

	"github.com/accelnode/accelnode/host/graph"
	"github.com/accelnode/accelnode/host/media"
	"github.com/accelnode/accelnode/host/stream"
	"github.com/accelnode/accelnode/kernels/delay"
	"github.com/accelnode/accelnode/rm"
)

// This delays a stream in memory by one sample, and asks for only a part of the result.
func Example() {
	source, result := media.NewMemory(stream.Single(stream.Array(stream.U8, 6))), new(media.Memory)
	copy(source.View(0).Data, []byte{10, 20, 30, 40, 50, 60})

	var g graph.Graph
	in, err := g.Input("in", source.Layout())
	if err != nil {
		log.Fatal(err)
	}
	later, err := g.Apply(delay.Task, nil, in.Streams[0])
	if err != nil {
		log.Fatal(err)
	}
	if err := g.Output("out", graph.Single(later[0])); err != nil {
		log.Fatal(err)
	}

	_, err = rm.Open(rm.Config{On: []string{"cpu"}}).Run(context.Background(), rm.Job{
		Graph:   &g,
		Inputs:  map[string]graph.Source{"in": source},
		Outputs: map[string]graph.Writer{"out": result},
		Select:  graph.Selection{"x": {Lo: 2, Hi: 5}},
	})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(result.View(0).Data)
	// Output: [20 30 40]
}
