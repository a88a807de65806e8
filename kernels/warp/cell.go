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

// taps holds the cubic weights of four samples for each sixteenth of a step past
// the second. They add up to 64.
var taps = func() (table [16][4]int32) {
	for i := range table {
		// Keys' cubic with a = -3/4, times 2^14.
		near := func(d int32) int32 { return 5*d*d*d - 144*d*d + 16384 }
		far := func(d int32) int32 { return -3*d*d*d + 240*d*d - 6144*d + 49152 }
		d, t := int32(i), &table[i]
		t[0], t[1], t[2], t[3] = (far(16+d)+128)>>8, (near(d)+128)>>8, (near(16-d)+128)>>8, (far(32-d)+128)>>8
		t[1+i/8] += 64 - t[0] - t[1] - t[2] - t[3]
	}
	return table
}()

// A shape is how a plane sees the blocks of a field. A cell is the rectangle
// between the centres of four blocks, which are its corners.
type shape struct {
	width, height  int // of a block and of a cell, in samples
	shiftX, shiftY int // log2 of the subsampling
	size           int // bytes in a sample
	most           int32
	// weights holds each corner's part in each sample of a cell.
	weights [corners][mostSide][mostSide]uint8
}

func newShape(plane, field stream.Type) *shape {
	block, x, y := field.Dims[0].Scale, plane.Dims[0].Scale, plane.Dims[1].Scale
	s := &shape{width: block / x, height: block / y, shiftX: x / 2, shiftY: y / 2, size: plane.Elem.Size(), most: int32(plane.Elem.Max)}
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

// A source is one prediction of a cell. The assembly knows its layout.
type source struct {
	data        []byte // from the first tap of the cell's first sample
	stride      int
	right, down int // in sixteenths of a sample
	corner      int
	share       int
}

// aim points a source at the cell that starts at an offset of a view, moved by
// sixteenths of a luma pixel.
func (s *shape) aim(to *source, v *stream.View, at, dx, dy int) {
	dx, dy = dx>>s.shiftX, dy>>s.shiftY
	to.data, to.stride = v.Data[at+(dx>>4-1)*s.size+(dy>>4-1)*v.Stride[1]:], v.Stride[1]
	to.right, to.down = dx&15, dy&15
}

// A workspace is the memory of one run.
type workspace struct {
	*shape
	table   *table                        // nil for plain Go
	sums    [mostSide][2 * mostSide]int32 // for the assembly
	spare   [mostSide * mostSide * 2]byte // a cell that hangs over the tile
	sources [2 * corners]source
}

// mix writes the weighted sum of the first n sources, an even number, to a cell.
// It may write rows of 8 bytes where the cell is narrower.
func (w *workspace) mix(n int, out []byte, stride int) {
	if w.table != nil {
		w.mixVector(n, out, stride)
	} else {
		w.mixPlain(n, out, stride)
	}
}

// cells computes one frame of a tile. aim sets the sources of the cell whose last
// corner is a block and whose first sample is at x, y, and returns their number.
func (w *workspace) cells(t *task.Tile, frame int, aim func(col, row, x, y int) int) {
	s, out := w.shape, &t.Out[0]
	origin, stride, spareStride := out.Offset(0, 0, frame), out.Stride[1], mostSide*s.size
	for row := t.Box[1].Lo; row <= t.Box[1].Hi; row++ {
		y := row*s.height - s.height/2
		down := stream.Span{Lo: y, Hi: y + s.height}.Intersect(out.Box[1])
		for col := t.Box[0].Lo; col <= t.Box[0].Hi; col++ {
			x := col*s.width - s.width/2
			n, across := aim(col, row, x, y), stream.Span{Lo: x, Hi: x + s.width}.Intersect(out.Box[0])
			to := out.Data[origin+down.Lo*stride+across.Lo*s.size:]
			// What a narrow cell writes too much is replaced by the cells after it.
			if down.Len() == s.height && across.Lo == x && x+max(s.width, 8/s.size) <= out.Box[0].Hi {
				w.mix(n, to, stride)
				continue
			}
			w.mix(n, w.spare[:], spareStride)
			for i := range down.Len() {
				copy(to[i*stride:][:across.Len()*s.size], w.spare[(down.Lo-y+i)*spareStride+(across.Lo-x)*s.size:])
			}
		}
	}
}

func (w *workspace) mixPlain(n int, out []byte, stride int) {
	if w.size == 1 {
		mixSamples[uint8](w.shape, w.sources[:n], out, stride)
	} else {
		mixSamples[uint16](w.shape, w.sources[:n], out, stride)
	}
}

// mixSamples rounds after each product, as 16-bit vector code does. The errors add
// up to less than half a step, so sources that agree give exactly their value.
func mixSamples[T uint8 | uint16](s *shape, sources []source, out []byte, stride int) {
	var sums [mostSide][mostSide]int32
	var across [mostSide + 3][mostSide]int32
	for _, from := range sources {
		h, v := &taps[from.right], &taps[from.down]
		for y := range s.height + 3 {
			in := stream.Lanes[T](from.data[y*from.stride:])
			for x := range s.width {
				across[y][x] = h[0]*int32(in[x]) + h[1]*int32(in[x+1]) + h[2]*int32(in[x+2]) + h[3]*int32(in[x+3])
			}
		}
		for y := range s.height {
			for x := range s.width {
				var value int32 // in 32nds
				for i, tap := range v {
					value += (across[y+i][x]*tap + 64) >> 7
				}
				value = (value*int32(s.weights[from.corner][y][x]) + 128) >> 8
				sums[y][x] += (value*int32(from.share) + 256) >> 9 // in 16ths
			}
		}
	}
	for y := range s.height {
		row := stream.Lanes[T](out[y*stride:])
		for x, sum := range sums[y][:s.width] {
			row[x] = T(min(max((sum+8)>>4, 0), s.most))
		}
	}
}
