// Package selection declares select and positions, whose outputs have a variable
// rate: an element for each sample of a mask that is not 0.
package selection

import (
	"encoding/binary"
	"fmt"
	"slices"

	"github.com/accelnode/accelnode/host/stream"
	"github.com/accelnode/accelnode/host/task"
)

// Select is select.
var Select = &task.Task{
	Name: "select",
	Doc: `Keep the samples where a mask is not 0.

out is NumPy's values[mask != 0]: one dimension, in row-major order.`,
	In: []task.Port{
		{Name: "values", Doc: "Any samples, over any dimensions."},
		{Name: "mask", Doc: "Bytes of the same shape, such as a comparison gives."},
	},
	Out:  []task.Port{{Name: "out", Doc: "The samples kept. Their number is unknown until the run ends."}},
	Bind: bindSelect,
	Reference: func(c *task.Call, t *task.Tile) error {
		selectTile(c, t, keep)
		return nil
	},
	Variants: []task.Variant{openCL},
	Version:  "1",
}

// Positions is positions.
var Positions = &task.Task{
	Name: "positions",
	Doc: `List the places where a mask is not 0.

out is numpy.argwhere(mask), or numpy.flatnonzero(mask) for one dimension.`,
	In:   []task.Port{{Name: "mask", Doc: "Bytes over up to 16 dimensions, such as a comparison gives."}},
	Out:  []task.Port{{Name: "out", Doc: "An i64 element for each place, with a lane for each dimension, outermost first."}},
	Bind: bindPositions,
	Reference: func(c *task.Call, t *task.Tile) error {
		positionsTile(c, t, find)
		return nil
	},
	Variants: []task.Variant{openCL},
	Version:  "1",
}

const (
	mostSamples = 4096    // in the run of one application
	mostBytes   = 8 << 10 // that it gives
	unit        = 32      // samples that vector code takes at once
	mostLanes   = stream.MaxElemBits / 64
)

func bindSelect(c *task.Call) error {
	if !c.In[0].SameShape(c.In[1]) {
		return c.Refuse(1, fmt.Sprintf("the shape of %v", c.In[0]), "compute the mask from a stream of that shape")
	}
	return bind(c, c.In[0].Elem)
}

func bindPositions(c *task.Call) error {
	rank := len(c.In[0].Dims)
	if rank > mostLanes {
		return c.Refuse(0, fmt.Sprintf("up to %d dimensions", mostLanes), "save it with fewer axes")
	}
	return bind(c, stream.I64.WithLanes(rank))
}

// bind cuts each row into equal runs. Past its end the mask, which is the last
// input, is 0.
func bind(c *task.Call, out stream.Elem) error {
	port := len(c.In) - 1
	mask := c.In[port]
	if mask.Elem.WithMax(stream.U8.Max) != stream.U8 {
		return c.Refuse(port, "u8 samples", "pass a comparison, such as not_equal(mask, 0)")
	}
	apps := slices.Clone(mask.Dims)
	run := min(mostSamples, mostBytes/out.Size()/unit*unit)
	if width := apps[0].Size; width != stream.Open {
		apps[0].Size = stream.CeilDiv(width, run)
		run = min(width, stream.CeilDiv(width, apps[0].Size*unit)*unit)
	}
	for range c.In {
		p := stream.Pointwise(len(apps))
		p.Axes[0], p.Edge = stream.Tiled(0, run, 0), stream.Edge{Rule: stream.Constant}
		c.Read(p)
	}
	c.WriteBetween(task.Rate{Elem: out, Most: run}, apps)
	return nil
}

// A keeper copies to out the values of size bytes whose mask is not 0, and
// returns the bytes that they take. It may spoil the rest of out.
type keeper func(out, values, mask []byte, size int) int

func keep(out, values, mask []byte, size int) (n int) {
	for i, m := range mask {
		if m != 0 {
			n += copy(out[n:], values[i*size:][:size])
		}
	}
	return n
}

func selectTile(c *task.Call, t *task.Tile, keep keeper) {
	var usual [mostLanes]int
	at, rate := slices.Grow(usual[:0], len(t.Box))[:len(t.Box)], c.Rates[0]
	for ok := t.Box.First(at); ok; ok = t.Box.Next(at) {
		out := c.Room(t, 0, at...)
		n := keep(out, runAt(t.In[0], rate.Most, at), runAt(t.In[1], rate.Most, at), rate.Elem.Size())
		c.Emit(t, 0, out[:n], at...)
	}
}

// find returns the index of the first byte from i on that is not 0, or len(mask).
func find(mask []byte, i int) int {
	for i < len(mask) && mask[i] == 0 {
		i++
	}
	return i
}

func positionsTile(c *task.Call, t *task.Tile, find func(mask []byte, i int) int) {
	var most [mostLanes]int
	at, run := most[:len(t.Box)], c.Rates[0].Most
	for ok := t.Box.First(at); ok; ok = t.Box.Next(at) {
		out, mask := c.Room(t, 0, at...)[:0], runAt(t.In[0], run, at)
		for i := find(mask, 0); i < run; i = find(mask, i+1) {
			for d := len(at) - 1; d > 0; d-- {
				out = binary.LittleEndian.AppendUint64(out, uint64(at[d]))
			}
			out = binary.LittleEndian.AppendUint64(out, uint64(at[0]*run+i))
		}
		c.Emit(t, 0, out, at...)
	}
}

// runAt returns the samples that the application at a position reads.
func runAt(v stream.View, run int, at []int) []byte {
	return v.Data[v.Offset(at...)+at[0]*(run-1)*v.Stride[0]:][:run*v.Stride[0]]
}
