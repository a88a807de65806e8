package main

import (
	"context"
	"io"
	"slices"
	"strings"

	"github.com/accelnode/accelnode/host/client"
	"github.com/accelnode/accelnode/host/graph"
	"github.com/accelnode/accelnode/host/media"
	"github.com/accelnode/accelnode/host/stream"
	"github.com/accelnode/accelnode/host/wire"
)

// stores reports whether any -o names a stored object.
func (o *runOptions) stores() bool {
	return slices.ContainsFunc(o.outputs, func(text string) bool { return isStored(text) || strings.Contains(text, "="+storePrefix) })
}

// fetchContainer returns a copy of a stored container, if the files that are written
// here need more of it than its frames from the start. Otherwise it returns the node's source.
func (p *prepared) fetchContainer(ctx context.Context, o *runOptions, word string, object wire.Object, remote graph.Source) (graph.Source, error) {
	l := remote.Layout()
	decoded := l.Members[0].Type.Outer().Size == stream.Open // of what is stored, only a container has no known length
	wanted := slices.ContainsFunc(o.outputs, media.IsContainer) || media.Variable(l) || o.part.named["t"].Lo > 0
	if !decoded || !wanted || o.stores() {
		return remote, nil
	}
	in, err := media.OpenCopy(ctx, word, o.files, func(w io.Writer) error {
		_, err := o.client.Get(ctx, object, w)
		return err
	})
	if err != nil {
		return nil, err
	}
	p.files = append(p.files, in)
	return in.Source(), nil
}

// timedLayout returns the layout that the job is given for an input. Timestamps go
// only from a container that is read here to files that are written here.
func (p *prepared) timedLayout(input int, source graph.Source, o *runOptions) stream.Layout {
	l := source.Layout()
	if _, remote := source.(client.Ref); !media.Variable(l) || !remote && !o.stores() {
		return l
	}
	note("%s: its variable timestamps are not kept, since a stored stream has none; its frames count as evenly spaced", p.line.inputs[input])
	return media.Even(l)
}

// follow ties the outputs to the containers that they come from, and says what they cannot keep.
func (p *prepared) follow(ctx context.Context, o *runOptions, outputs *media.Outputs) error {
	if o.files.FFmpegOutput != "" && !slices.ContainsFunc(p.targets, func(t target) bool { return media.IsContainer(t.path) && !isStored(t.path) }) {
		return usagef("--ffmpeg-output needs an output that ffmpeg writes, such as -o out.mp4")
	}
	selection, losses, err := outputs.Follow(ctx, media.Run{Graph: p.Graph, Inputs: p.Inputs, Outputs: p.Outputs, Select: p.Select, Remote: o.client != nil})
	p.Select = selection
	printNotes(losses)
	return err
}
