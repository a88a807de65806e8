package client_test

import (
	"context"
	"fmt"
	"log"
	"log/slog"
	"os"

	"github.com/accelnode/accelnode/host/client"
	"github.com/accelnode/accelnode/host/graph"
	"github.com/accelnode/accelnode/host/media"
	"github.com/accelnode/accelnode/host/stream"
	"github.com/accelnode/accelnode/kernels"
	"github.com/accelnode/accelnode/kernels/rearrange"
	"github.com/accelnode/accelnode/rm/node"
	"github.com/accelnode/accelnode/rm/node/sandbox"
)

// This has a node reverse a stream that stays in the client's memory.
func Example() {
	ctx := context.Background()
	address, stop := serve(ctx) // usually "/var/lib/accelnode"
	defer stop()
	c, err := client.Dial(ctx, address)
	check(err)
	defer c.Close()

	source, result := media.NewMemory(stream.Single(stream.Array(stream.U8, 4))), new(media.Memory)
	copy(source.View(0).Data, []byte{1, 2, 3, 4})
	var g graph.Graph
	in, err := g.Input("in", source.Layout())
	check(err)
	reversed, err := g.Apply(rearrange.Flip, nil, in.Streams[0])
	check(err)
	check(g.Output("out", graph.Single(reversed[0])))

	check(c.Run(ctx, client.Job{
		Name:    "reverse",
		Graph:   &g,
		Inputs:  map[string]graph.Source{"in": source},
		Outputs: map[string]graph.Writer{"out": result},
	}))
	fmt.Println(result.View(0).Data)
	// Output: [4 3 2 1]
}

// Only a program that serves a node needs this.
func init() { sandbox.Register(kernels.Registry) }

// serve stands in for accelnode serve, on a new state directory.
func serve(ctx context.Context) (dir string, stop func()) {
	dir, err := os.MkdirTemp("", "node")
	check(err)
	n, err := node.Open(dir, node.Config{Devices: []string{"cpu"}}, slog.New(slog.DiscardHandler))
	check(err)
	ctx, cancel := context.WithCancel(ctx)
	served := make(chan error)
	go func() { served <- n.Serve(ctx) }()
	return dir, func() {
		cancel()
		check(<-served)
		check(os.RemoveAll(dir))
	}
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
