// Makeclip writes a synthesised video, for machines that have none.
//
//	makeclip WIDTH HEIGHT FRAMES PATH
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/accelnode/accelnode/host/graph"
	"github.com/accelnode/accelnode/host/media"
	"github.com/accelnode/accelnode/host/media/synth"
	"github.com/accelnode/accelnode/rm"
)

func main() {
	if err := write(context.Background(), os.Args[1:]); err != nil {
		fmt.Fprintln(os.Stderr, "makeclip:", err)
		os.Exit(1)
	}
}

func write(ctx context.Context, args []string) error {
	var width, height, frames int
	if _, err := fmt.Sscan(strings.Join(args, " "), &width, &height, &frames); err != nil || len(args) != 4 || min(width, height, frames) < 1 {
		return errors.New("give WIDTH HEIGHT FRAMES PATH")
	}
	clip, outputs := synth.New(width, height, frames), media.NewOutputs(media.Options{})
	defer outputs.Abort()
	file, err := outputs.Create(args[3])
	if err != nil {
		return err
	}
	var g graph.Graph
	video, err := g.Input("clip", clip.Layout())
	if err != nil {
		return err
	}
	if err := g.Output("file", video); err != nil {
		return err
	}
	job := rm.Job{Graph: &g, Inputs: map[string]graph.Source{"clip": clip}, Outputs: map[string]graph.Writer{"file": file}}
	if _, err := rm.Open(rm.Config{On: []string{"cpu"}}).Run(ctx, job); err != nil {
		return err
	}
	return outputs.Commit(ctx)
}
