package fold

import (
	"cmp"
	"encoding/binary"

	"github.com/accelnode/accelnode/host/move"
	"github.com/accelnode/accelnode/host/reduce"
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
	// batch is how many blocks along the innermost dimension are folded side by side.
	batch = 128
	// Scratch is two buffers, each for the partial results of a batch.
	bufferBytes = batch*partialBytes + stream.Slack
)

// A folder computes the tiles of one call.
type folder struct {
	*task.Call
	dim, block      int
	inSize, outSize int // of a lane
	// samples combines samples with results, and results combines those with each other.
	samples, results stacker
	anyOrder         bool // the order of samples changes no result, and no error
	flat, dealt      bool
	empty            []byte // partialBytes of the identity
}

func newFolder(c *task.Call, pick picker) *folder {
	op, in, out := opOf(c), c.In[0].Elem, c.Out[0].Elem
	f := &folder{
		Call: c, dim: c.In[0].Dim(c.Text("dim")), block: c.Int("block"), inSize: in.Bits / 8, outSize: out.Bits / 8,
		flat: flat(c), dealt: deals(c),
		samples: pick(op, in), results: pick(op, out), anyOrder: op != reduce.Sum || in.Kind != stream.Float && !mayOverflow(c),
	}
	for len(f.empty) < partialBytes {
		f.empty = binary.LittleEndian.AppendUint64(f.empty, identity(op, out).Value)[:len(f.empty)+f.outSize]
	}
	return f
}

func foldVariant(name string, pick picker) task.Variant {
	return task.Variant{Name: name, Kind: task.CPU, Prepare: func(c *task.Call) (task.Kernel, error) {
		f := newFolder(c, pick)
		return task.Kernel{Scratch: 2 * bufferBytes, Run: func(t *task.Tile) error { return f.run(t, t.Scratch) }}, nil
	}}
}

// deals reports whether a block is dealt into several running results.
func deals(c *task.Call) bool {
	return flat(c) && c.Int("block") > ways && c.In[0].Elem.Lanes == 1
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

func (f *folder) run(t *task.Tile, scratch []byte) (err error) {
	lanes, along := f.In[0].Elem.Lanes, 0
	if f.dim == 0 && len(t.Box) > 1 && t.Box[0].Len() == 1 && t.Out[0].Stride[1] == t.Out[0].Stride[0] {
		along = 1 // each row gives one result
	}
	apps, step, pitch := t.Box[along].Len(), f.step(t.In[0], along), t.In[0].Stride[f.dim]
	for row := 0; row < t.Box[along+1:].Volume() && err == nil; row++ {
		in, out := t.In[0].Data, picture.Nth(t.Out[0], along+1, row)[:apps*lanes*f.outSize]
		for d, i := along+1, row; i > 0; d++ {
			in, i = in[i%t.Box[d].Len()*f.step(t.In[0], d):], i/t.Box[d].Len()
		}
		switch fill(out, f.empty); {
		case !f.flat:
			err = f.columns(stack{out, in, f.outSize, f.inSize, apps * lanes, f.block, pitch}, scratch)
		case lanes > 1:
			for lane := range lanes {
				err = cmp.Or(err, f.samples(stack{out[lane*f.outSize:], in[lane*f.inSize:], lanes * f.outSize, step, apps, f.block, pitch}))
			}
		default:
			for x := 0; x < apps; x += batch {
				if count := min(batch, apps-x); f.dealt {
					err = cmp.Or(err, f.deal(out[x*f.outSize:], in[x*step:], step, pitch, count, scratch))
				} else {
					turn(scratch, in[x*step:], step, pitch, f.inSize, f.block, count)
					err = cmp.Or(err, f.samples(stack{out[x*f.outSize:], scratch, f.outSize, f.inSize, count, f.block, count * f.inSize}))
				}
			}
		}
	}
	return err
}

// columns combines a stack in bands. If it is thin and the order is free, it takes
// many rows as one, and then combines the parts of that.
func (f *folder) columns(s stack, scratch []byte) (err error) {
	if n := partialBytes / f.outSize; f.anyOrder && s.width < n && s.rows >= 4*n && s.pitch == s.width*f.inSize {
		parts := scratch[:s.width*partialBytes]
		fill(parts, f.empty)
		err = cmp.Or(
			f.columns(stack{parts, s.in, f.outSize, f.inSize, n * s.width, s.rows / n, n * s.pitch}, nil),
			f.results(stack{s.out, parts, f.outSize, f.outSize, s.width, n, s.width * f.outSize}),
		)
		s.in, s.rows = s.in[s.rows/n*n*s.pitch:], s.rows%n
	}
	band := max(bandBytes/max(s.pitch, 1), leastBand)
	for y := 0; y < s.rows; y += band {
		err = cmp.Or(err, f.samples(stack{s.out, s.in[y*s.pitch:], s.outStep, s.inStep, s.width, min(band, s.rows-y), s.pitch}))
	}
	return err
}

// deal combines each of count blocks, which start step bytes apart, of samples that lie pitch apart.
// Minima and maxima, whose order is free, use as many running results as partialBytes holds.
func (f *folder) deal(out, in []byte, step, pitch, count int, scratch []byte) (err error) {
	n, spare, partials := partialBytes/f.outSize, scratch[:bufferBytes], scratch[bufferBytes:]
	rows := f.block / n
	fill(spare[:count*partialBytes], f.empty)
	for x := 0; x < count && rows > 0 && err == nil; x++ {
		err = f.samples(stack{spare[x*partialBytes:], in[x*step:], f.outSize, pitch, n, rows, n * pitch})
	}
	// From here on, the blocks lie side by side.
	turn(partials, spare, partialBytes, f.outSize, f.outSize, n, count)
	if rest := f.block % n; rest > 0 {
		turn(spare, in[rows*n*pitch:], step, pitch, f.inSize, rest, count)
		err = cmp.Or(err, f.samples(stack{partials, spare, f.outSize, f.inSize, rest * count, 1, 0}))
	}
	for n /= 2; n > 0; n /= 2 {
		err = cmp.Or(err, f.results(stack{partials, partials[n*count*f.outSize:], f.outSize, f.outSize, n * count, 1, 0}))
	}
	copy(out, partials[:count*f.outSize])
	return err
}

// turn makes a row of the first lanes of count runs that lie step bytes apart, then of those pitch bytes on, up to n.
func turn(to, from []byte, step, pitch, size, n, count int) {
	move.Sheet{To: to, ToRow: count * size, From: from, Step: step, FromRow: pitch, Size: size, Width: count, Height: n}.Fast()
}

// fill repeats unit over out.
func fill(out, unit []byte) {
	const cached = 4 << 10
	for done := copy(out, unit); done < len(out); {
		done += copy(out[done:], out[:min(done, cached)])
	}
}
