package separable

import (
	"github.com/accelnode/accelnode/host/move"
	"github.com/accelnode/accelnode/host/stream"
)

// These move a block between the views of a tile and the buffers of a run.

// sheet returns the memory of a view, from one of a box's sheets over x and y.
func sheet(v *stream.View, box stream.Box, i int) []byte {
	at := 0
	for d, s := range box {
		at += (s.Lo - v.Box[d].Lo) * v.Stride[d]
	}
	for d := 2; i > 0; d, i = d+1, i/box[d].Len() {
		at += i % box[d].Len() * v.Stride[d]
	}
	return v.Data[at:]
}

func sheets(box stream.Box) int { return box[min(2, len(box)):].Volume() }

// rows describes a sheet of a box. The stride is the view's, and the pitch the buffer's.
func (r *run) rows(v *stream.View, box stream.Box) (width, rows, stride, pitch int) {
	width, rows, pitch = box[0].Len(), 1, r.sizes[0]*r.size()
	if len(box) > 1 {
		rows, stride = box[1].Len(), v.Stride[1]
	}
	if width == r.sizes[0] && stride == width*v.Stride[0] {
		return width * rows, 1, 0, pitch * rows // they have no gaps, as with the channels of sound
	}
	return width, rows, stride, pitch
}

// widen fills a buffer with a box of the input.
func (r *run) widen(buffer []byte, box stream.Box) {
	in := &r.tile.In[0]
	width, rows, stride, pitch := r.rows(in, box)
	if r.widener.fast != nil {
		width = max(width, r.widener.minWidth) // what runs over is soon overwritten
	}
	for i := range sheets(box) {
		r.widener.rows(buffer[i*rows*pitch:], sheet(in, box, i), pitch, stride, width, rows)
	}
}

// shrink is widen and then the pass along y.
func (r *run) shrink(window stream.Box) {
	in, pitch, n := &r.tile.In[0], r.sizes[0]*r.size(), r.results[1].Len()
	for i := range sheets(window) {
		r.combine(r.direct, 1, 0, r.from[i*n*pitch:], sheet(in, window, i), pitch, in.Stride[1], in.Stride[1], window[0].Len()*r.size(), n)
	}
	r.sizes[1] = n
}

// narrow writes the block to the output.
func (r *run) narrow(box stream.Box) {
	out := &r.tile.Out[0]
	width, rows, stride, pitch := r.rows(out, box)
	for i := range sheets(box) {
		to, values, size := sheet(out, box, i), r.from[i*rows*pitch:], out.Stride[0]
		if least := r.narrower.minWidth; width < least && r.narrower.fast != nil {
			r.narrower.rows(r.to, values, 0, 0, max(rows*pitch/r.size(), least), 1)
			move.Rows(to, r.to, stride, pitch/r.size()*size, width*size, rows)
		} else {
			r.narrower.rows(to, values, stride, pitch, width, rows)
		}
	}
}

// leastSide is the side of a transposed block of bytes.
const leastSide = 16

// canDeliver reports whether the last pass is transposed, and has enough evenly spaced rows for deliver.
func (r *run) canDeliver(box stream.Box) bool {
	out, rows := &r.tile.Out[0], box[1:].Volume()
	for d := 2; d < len(box); d++ {
		if box[d].Len() > 1 && out.Stride[d] != box[1:d].Volume()*out.Stride[1] {
			return false
		}
	}
	return r.blend == nil && min(box[0].Len(), rows) >= leastSide && r.turns(0, rows)
}

// deliver is the pass along x and then narrow. It narrows the results while they
// are in the first cache, and so has fewer bytes to transpose back.
func (r *run) deliver(box stream.Box) {
	out, p, size := &r.tile.Out[0], &r.passes[0], r.size()
	to, n, rows, fromRow := sheet(out, box, 0), box[0].Len(), box[1:].Volume(), r.sizes[0]*size
	for y, most := 0, r.together(1); y < rows; y += most {
		height := max(min(most, rows-y), leastSide)
		y = min(y, rows-height)
		count := roundUp(height, r.lanes())
		pitch := count * size
		r.turn(0, r.from[y*fromRow:], fromRow, 1, n, count)
		for x, step := 0, stripBytes/2/pitch; x < n; x += step {
			some, first := min(step, n-x), p.first(box[0].Lo+x)-r.window[0].Lo
			r.combine(r.combiner, 0, x, r.to, r.turnFrom[first*pitch:], pitch, pitch, pitch, pitch, some)
			r.narrower.rows(r.turnTo[x*count*out.Stride[0]:], r.to, 0, 0, max(some*count, r.narrower.minWidth), 1)
		}
		move.Sheet{
			To: to[y*out.Stride[1]:], ToRow: out.Stride[1], From: r.turnTo, Step: count * out.Stride[0], FromRow: out.Stride[0],
			Size: out.Stride[0], Width: n, Height: height,
		}.Fast()
	}
}
