// Package verify declares the task that fails a job when checksums differ.
package verify

import (
	"fmt"

	"github.com/accelnode/accelnode/host/stream"
	"github.com/accelnode/accelnode/host/task"
	"github.com/accelnode/accelnode/kernels/internal/picture"
)

// Task is verify.
var Task = &task.Task{
	Name: "verify",
	Doc: `Pass a stream through, and fail at a frame whose checksum is wrong.

out = value wherever expected equals actual. Anywhere else the job fails with
the frame's number and the message. Only the frames of out that something reads
are checked, so make it part of an output.`,
	In: []task.Port{
		{Name: "value", Doc: "Any stream over t alone."},
		{Name: "expected", Doc: "A u64 for each frame, such as a stored checksum."},
		{Name: "actual", Doc: "A u64 for each frame, to compare with it."},
	},
	Out:       []task.Port{{Name: "out", Doc: "The same stream as value."}},
	Params:    []task.Param{{Name: "message", Doc: "What a difference means to the user.", Default: task.Text("the checksums differ")}},
	Bind:      bind,
	Reference: reference,
	Version:   "1",
}

func bind(c *task.Call) error {
	for i, in := range c.In {
		switch {
		case len(in.Dims) != 1:
			return c.Refuse(i, "one element for each frame", "pass a stream over t alone")
		case i > 0 && in.Elem != stream.U64:
			return c.Refuse(i, "u64", "pass the result of checksum")
		}
		c.Read(stream.Pointwise(1))
	}
	c.Write(c.In[0])
	return picture.CheckLengths(c, "pass streams of one video")
}

func reference(c *task.Call, t *task.Tile) error {
	first := t.Box[0].Lo
	actual := stream.Row[uint64](t.In[2], first)
	for i, expected := range stream.Row[uint64](t.In[1], first) {
		if actual[i] != expected {
			return fmt.Errorf("frame %d: %s", first+i, c.Text("message"))
		}
	}
	stream.Copy(t.Out[0], t.In[0])
	return nil
}
