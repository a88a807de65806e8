package script_test

import (
	"context"
	"fmt"
	"log"
	"strings"

	"github.com/accelnode/accelnode/host/script"
	"github.com/accelnode/accelnode/host/stream"
	"github.com/accelnode/accelnode/kernels"
)

// This loads a script, and builds its graph for one input. Package rm runs the graph.
func Example() {
	const source = `
def main(video, *, gap = 1):
    """Measure the change since an earlier frame."""
    return {"change": video - delay(video, by = gap)}
`
	ctx := context.Background()
	job, err := script.Load(ctx, "change.star", strings.NewReader(source), kernels.Registry())
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(job.Name+":", job.Summary)

	video := stream.Single(stream.Array(stream.U8, 640, 360, 100))
	g, err := job.Graph(ctx, []stream.Layout{video}, map[string]string{"gap": "2"})
	if err != nil {
		log.Fatal(err)
	}
	out := g.Outputs[0]
	fmt.Println(out.Name, out.Streams[0].Type())
	// Output:
	// change: Measure the change since an earlier frame.
	// change i16(±255)[x=640 y=360 t=100]
}
