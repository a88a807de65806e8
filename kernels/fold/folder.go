package fold

import (
	"cmp"
	"encoding/binary"

	"github.com/accelnode/accelnode/host/stream"
	"github.com/accelnode/accelnode/host/task"
	"github.com/accelnode/accelnode/kernels/internal/picture"
)

const (
	// partialBytes holds the running results that a row is dealt into.
	partialBytes = 8 * ways
	// A stack is walked column by column, so it has only as many rows as keep to
	// the cache: those within bandBytes, or else leastBand.
	bandBytes, leastBand = 16 << 10, 8
)

// A folder computes the tiles of one call.
type folder struct {
	*task.Call
	dim, block      int
	inSize, outSize int // of a lane
	// samples combines samples with results, and results combines those with each other.
	samples, results stacker
	empty            []byte // partialBytes of the identity
}

func newFolder(c *task.Call, pick picker) *folder {
	op, in, out := opOf(c), c.In[0].Elem, c.Out[0].Elem
	f := &folder{
		Call: c, dim: c.In[0].Dim(c.Text("dim")), block: c.Int("block"), inSize: in.Bits / 8, outSize: out.Bits / 8,
		samples: pick(op, in), results: stackerOf(op, out),
	}
	for len(f.empty) < partialBytes {
		f.empty = binary.LittleEndian.AppendUint64(f.empty, identity(op, out).Value)[:len(f.empty)+f.outSize]
	}
	return f
}

func foldVariant(name string, pick picker) task.Variant {
	return task.Variant{Name: name, Kind: task.CPU, Prepare: func(c *task.Call) (task.Kernel, error) {
		f := newFolder(c, pick)
		return task.Kernel{Scratch: partialBytes, Run: func(t *task.Tile) error { return f.run(t, t.Scratch[:partialBytes]) }}, nil
	}}
}

// deals reports whether a block is dealt into several running results.
func deals(c *task.Call) bool {
	return c.Text("dim") == c.In[0].Dims[0].Name && c.Int("block") > ways && c.In[0].Elem.Lanes == 1
}

// step returns the bytes of input from one application to the next along d.
func (f *folder) step(in stream.View, d int) int {
	for i, a := range f.Reads[0].Axes {
		if a.Order == d && a.Block.Num != 0 {
			return a.Block.Num * in.Stride[i]
		}
	}
	return 0
}

func (f *folder) run(t *task.Tile, partial []byte) (err error) {
	apps, lanes, dealt := t.Box[0].Len(), f.In[0].Elem.Lanes, deals(f.Call)
	step, pitch := f.step(t.In[0], 0), t.In[0].Stride[f.dim]
	for row := 0; row < t.Box[1:].Volume() && err == nil; row++ {
		in, out := t.In[0].Data, picture.Nth(t.Out[0], 1, row)[:apps*lanes*f.outSize]
		for d, i := 1, row; i > 0; d++ {
			in, i = in[i%t.Box[d].Len()*f.step(t.In[0], d):], i/t.Box[d].Len()
		}
		fill(out, f.empty)
		switch {
		case dealt:
			for x := range apps {
				err = cmp.Or(err, f.deal(partial, in[x*step:]))
				copy(out[x*f.outSize:], partial[:f.outSize])
			}
		case f.dim == 0:
			for lane := range lanes {
				err = cmp.Or(err, f.samples(stack{out[lane*f.outSize:], in[lane*f.inSize:], lanes * f.outSize, step, apps, f.block, pitch}))
			}
		default:
			band := max(bandBytes/max(pitch, 1), leastBand)
			for y := 0; y < f.block; y += band {
				err = cmp.Or(err, f.samples(stack{out, in[y*pitch:], f.outSize, f.inSize, apps * lanes, min(band, f.block-y), pitch}))
			}
		}
	}
	return err
}

// deal combines a block of neighbouring samples, into the start of partial.
// Minima and maxima, whose order is free, use as many results as it holds.
func (f *folder) deal(partial, in []byte) error {
	n := len(partial) / f.outSize
	copy(partial, f.empty)
	rows, pitch := f.block/n, n*f.inSize
	err := cmp.Or(
		f.samples(stack{partial, in, f.outSize, f.inSize, n, rows, pitch}),
		f.samples(stack{partial, in[rows*pitch:], f.outSize, f.inSize, f.block % n, 1, 0}),
	)
	for n /= 2; n > 0; n /= 2 {
		err = cmp.Or(err, f.results(stack{partial, partial[n*f.outSize:], f.outSize, f.outSize, n, 1, 0}))
	}
	return err
}

// fill repeats unit over out.
func fill(out, unit []byte) {
	for done := copy(out, unit); done < len(out); {
		done += copy(out[done:], out[:done])
	}
}
