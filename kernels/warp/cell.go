package warp

import (
	"github.com/accelnode/accelnode/host/stream"
	"github.com/accelnode/accelnode/host/task"
)

const (
	mostSide = 16 // of a cell
	corners  = 4
	whole    = 256 // the sum of a sample's weights, and a whole share
)

// The sharpness of a cubic is -4a, for the parameter a of Keys. A prediction of a
// known picture is best sharp. Where that picture may lie elsewhere, it is best plain.
const plain, sharp = 2, 3

// cubic returns the weights of four samples for each sixteenth of a step past the
// second. They add up to 64.
func cubic(sharpness int32) (taps [16][4]int32) {
	// These give 2^14 times the weight at a distance in 16ths.
	near := func(d int32) int32 { return (8-sharpness)*d*d*d - (12-sharpness)*16*d*d + 1<<14 }
	far := func(d int32) int32 { return -sharpness * (d - 16) * (d - 32) * (d - 32) }
	for i := range taps {
		d, t := int32(i), &taps[i]
		t[0], t[1], t[2], t[3] = (far(16+d)+128)>>8, (near(d)+128)>>8, (near(16-d)+128)>>8, (far(32-d)+128)>>8
		t[1+i/8] += 64 - t[0] - t[1] - t[2] - t[3]
	}
	return taps
}

// trust holds the vote of a corner whose two ends differ by each multiple of
// four 8-bit steps: 255 / (1 + i/2)².
var trust = [16]uint8{255, 113, 64, 41, 28, 21, 16, 13, 10, 8, 7, 6, 5, 5, 4, 4}

// A shape is how a plane sees the blocks of a field. A cell is the rectangle
// between the centres of four blocks, which are its corners.
type shape struct {
	width, height  int   // of a block and of a cell, in samples
	shiftX, shiftY uint8 // log2 of the subsampling
	size           int   // bytes in a sample
	most           int32
	doubt          int // the shift that turns a difference of predictions into an index of trust
	taps           [16][4]int32
	// weights holds each corner's part in each sample of a cell.
	weights [corners][mostSide][mostSide]uint8
}

func newShape(plane, field stream.Type, sharpness int32) *shape {
	block, x, y := field.Dims[0].Scale, plane.Dims[0].Scale, plane.Dims[1].Scale
	s := &shape{width: block / x, height: block / y, shiftX: uint8(x / 2), shiftY: uint8(y / 2), size: plane.Elem.Size(), most: int32(plane.Elem.Max)}
	s.taps, s.doubt = cubic(sharpness), plane.Elem.Depth()-1
	for y := range s.height {
		for x := range s.width {
			right, below := (2*x+1)*whole/(2*s.width), (2*y+1)*whole/(2*s.height)
			both := (right*below + whole/2) / whole
			for corner, w := range [corners]int{whole - right - below + both, right - both, below - both, both} {
				s.weights[corner][y][x] = uint8(w)
			}
		}
	}
	return s
}

func shapeOf(c *task.Call) *shape { return c.Derived.(*shape) }

// blocks returns the pattern that reads all that the cells over a block can
// need, when vectors move them by up to travel pixels.
func (s *shape) blocks(travel int, time stream.Axis) stream.Pattern {
	return stream.Pattern{Axes: []stream.Axis{
		stream.Tiled(0, s.width, s.width/2+travel>>s.shiftX+3),
		stream.Tiled(1, s.height, s.height/2+travel>>s.shiftY+3),
		time,
	}}
}

// A source is where one prediction of a cell comes from.
type source struct {
	at          int // the offset of the first tap of the first sample
	right, down int // in sixteenths of a sample
}

// A plane is the memory that sources lie in.
type plane struct {
	data   []byte
	stride int
}

// A sheet holds a prediction of a cell, in 32nds of a step. Vector code has a layout of its own.
type sheet [mostSide][mostSide]int32

// A workspace is the memory of one run. The assembly knows the layout of its arrays.
type workspace struct {
	values  [2 * corners]sheet
	spare   [mostSide * mostSide * 2]byte // a cell that hangs over the tile
	planes  [2]plane                      // of the even sources, and of the odd
	sources [2 * corners]source
	shares  [corners]int32

	*shape
	ends  int    // the sources of a corner: 1, or 2 to arbitrate
	table *table // nil for plain Go
}

// aim points a source at the cell that starts at an offset, moved by sixteenths of a luma pixel.
func (w *workspace) aim(i, at, dx, dy int) {
	dx, dy = dx>>w.shiftX, dy>>w.shiftY
	w.sources[i] = source{at + (dx>>4-1)*w.size + (dy>>4-1)*w.planes[i&1].stride, dx & 15, dy & 15}
}

// mix writes the cell that the sources are aimed at. Vector code writes rows of
// at least eight bytes.
func (w *workspace) mix(out []byte, stride int) {
	if w.table != nil {
		w.mixVector(out, stride)
	} else {
		w.mixPlain(out, stride)
	}
}

// cells computes one frame of a tile. aim sets the sources of the cell whose last
// corner is a block and whose first sample is at x, y.
func (w *workspace) cells(t *task.Tile, frame int, aim func(col, row, x, y int)) {
	s, out := w.shape, &t.Out[0]
	origin, stride, spareStride := out.Offset(0, 0, frame), out.Stride[1], mostSide*s.size
	for row := t.Box[1].Lo; row <= t.Box[1].Hi; row++ {
		y := row*s.height - s.height/2
		down := stream.Span{Lo: y, Hi: y + s.height}.Intersect(out.Box[1])
		for col := t.Box[0].Lo; col <= t.Box[0].Hi; col++ {
			x := col*s.width - s.width/2
			aim(col, row, x, y)
			across := stream.Span{Lo: x, Hi: x + s.width}.Intersect(out.Box[0])
			to := out.Data[origin+down.Lo*stride+across.Lo*s.size:]
			// What a narrow cell writes too much is replaced by the cells after it.
			if down.Len() == s.height && across.Lo == x && x+max(s.width, 8/s.size) <= out.Box[0].Hi {
				w.mix(to, stride)
				continue
			}
			w.mix(w.spare[:], spareStride)
			for i := range down.Len() {
				copy(to[i*stride:][:across.Len()*s.size], w.spare[(down.Lo-y+i)*spareStride+(across.Lo-x)*s.size:])
			}
		}
	}
}
