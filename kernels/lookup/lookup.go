// Package lookup declares lookup, which maps samples through a table, and
// numbers, which makes a table of a script's list.
package lookup

import (
	"fmt"

	"github.com/accelnode/accelnode/host/stream"
	"github.com/accelnode/accelnode/host/task"
	"github.com/accelnode/accelnode/kernels/internal/picture"
)

// maxEntries keeps a table, which every tile reads whole, to a sensible size.
const maxEntries = 1 << 20

// Task is lookup.
var Task = &task.Task{
	Name: "lookup",
	Doc: `Replace each sample by its entry in a table.

out = table[in]. A sample below 0 takes the first entry, and one past the table
takes the last. In a script, the table may be a list of numbers.`,
	In: []task.Port{
		{Name: "in", Doc: "Integers, over any dimensions."},
		{Name: "table", Doc: "Up to 1,048,576 elements of any type, over one dimension."},
	},
	Out:  []task.Port{{Name: "out", Doc: "The table's elements, in the shape of in."}},
	Bind: bind,
	Reference: func(c *task.Call, t *task.Tile) error {
		eachRow(t, plain(c))
		return nil
	},
	Variants: []task.Variant{openCL},
	Version:  "1",
}

func bind(c *task.Call) error {
	in, table := c.In[0], c.In[1]
	switch size := table.Outer().Size; {
	case in.Elem.Kind == stream.Float || in.Elem.Lanes != 1:
		return c.Refuse(0, "single integers", `cast it, as in cast(x, "u8")`)
	case size == stream.Open:
		return c.Refuse(1, "a table whose length is known beforehand", "give it as a file")
	case len(table.Dims) != 1 || size > maxEntries:
		return c.Refuse(1, fmt.Sprintf("one dimension of up to %d entries", maxEntries), "pass a table for each channel, in a call of its own")
	}
	c.Read(stream.Pointwise(len(in.Dims)))
	c.Read(stream.Pattern{Axes: []stream.Axis{stream.Fixed(table.Box()[0])}})
	c.Write(in.WithElem(table.Elem))
	return nil
}

// A routine maps a row of n samples through a table whose last entry is given.
type routine func(out, in, table []byte, n, last, size int)

func eachRow(t *task.Tile, run routine) {
	table := t.In[1]
	rank, n := picture.Joined(t.Box, t.In[0], t.Out[0])
	for i := range t.Box[rank:].Volume() {
		run(picture.Nth(t.Out[0], rank, i), picture.Nth(t.In[0], rank, i), table.Data, n, table.Box[0].Len()-1, table.Stride[0])
	}
}

func plain(c *task.Call) routine {
	switch e := c.In[0].Elem; e.WithMax(0) {
	case stream.U8.WithMax(0):
		return row[uint8]
	case stream.U16.WithMax(0):
		return row[uint16]
	case stream.U32.WithMax(0):
		return row[uint32]
	case stream.U64.WithMax(0):
		return row[uint64]
	case stream.I8.WithMax(0):
		return row[int8]
	case stream.I16.WithMax(0):
		return row[int16]
	case stream.I32.WithMax(0):
		return row[int32]
	default:
		return row[int64]
	}
}

func row[T stream.Lane](out, in, table []byte, n, last, size int) {
	switch samples := stream.Lanes[T](in)[:n]; size {
	case 1:
		entries(out, samples, table[:last+1])
	case 2:
		entries(stream.Lanes[uint16](out), samples, stream.Lanes[uint16](table)[:last+1])
	case 4:
		entries(stream.Lanes[uint32](out), samples, stream.Lanes[uint32](table)[:last+1])
	case 8:
		entries(stream.Lanes[uint64](out), samples, stream.Lanes[uint64](table)[:last+1])
	default:
		for x, sample := range samples {
			copy(out[x*size:][:size], table[index(sample, last)*size:])
		}
	}
}

// entries takes about a cycle a sample, as AVX2's gathers do.
func entries[T, E stream.Lane](out []E, samples []T, table []E) {
	out = out[:len(samples)]
	for x, sample := range samples {
		if i := uint64(sample); i < uint64(len(table)) {
			out[x] = table[i]
		} else {
			out[x] = table[index(sample, len(table)-1)]
		}
	}
}

func index[T stream.Lane](sample T, last int) int {
	return int(min(uint64(max(sample, 0)), uint64(last)))
}
