package arith

import (
	"github.com/accelnode/accelnode/host/move"
	"github.com/accelnode/accelnode/host/stream"
	"github.com/accelnode/accelnode/host/task"
)

// A walk visits the lanes of a tile. Its ports are the inputs, then the output.
// Its dimensions are the lanes of an element and then those of the tile, with
// neighbours joined where every port allows it, so that rows are long.
type walk struct {
	call    *task.Call
	tile    *task.Tile
	ports   int
	lengths []int64
	strides []int64 // in bytes, for each dimension and port
	offsets []int64 // of the current sheet, for each port
}

// A piece is a chunk of lanes: part of a row, or several whole rows, of the current sheet.
type piece struct{ x, y, width, rows int }

func walkBytes(c *task.Call) int { return 8 * (len(c.Space) + 3) * (len(c.In) + 2) }

func newWalk(c *task.Call, t *task.Tile, scratch []byte) walk {
	rank, ports := len(t.Box)+2, len(t.In)+1
	ints := stream.Lanes[int64](scratch[:walkBytes(c)])
	clear(ints)
	w := walk{c, t, ports, ints[:rank], ints[rank:][:rank*ports], ints[rank+rank*ports:][:ports]}
	w.lengths[0], w.lengths[rank-1] = int64(c.Out[0].Elem.Lanes), 1
	for d, s := range t.Box {
		w.lengths[1+d] = int64(s.Len())
	}
	for port := range ports {
		p, v := c.Writes[0], w.view(port)
		if port < len(t.In) {
			p = c.Reads[port]
		}
		if v.Stride[0] > w.size(port) {
			w.strides[port] = int64(w.size(port))
		}
		for d, a := range p.Axes {
			w.strides[(1+a.Order)*ports+port] += int64(a.Block.Num * v.Stride[d])
		}
	}
	w.join()
	return w
}

func (w *walk) join() {
	last := 0
	for d := 1; d < len(w.lengths); d++ {
		n, follows := w.lengths[d], true
		w.lengths[d] = 1
		for port := range w.ports {
			follows = follows && w.stride(d, port) == w.stride(last, port)*int(w.lengths[last])
		}
		if n == 1 || follows {
			w.lengths[last] *= n
			continue
		}
		if w.lengths[last] > 1 {
			last++
		}
		w.lengths[last] = n
		copy(w.strides[last*w.ports:][:w.ports], w.strides[d*w.ports:])
	}
}

func (w *walk) view(port int) *stream.View {
	if port < len(w.tile.In) {
		return &w.tile.In[port]
	}
	return &w.tile.Out[0]
}

// size returns the bytes in a lane.
func (w *walk) size(port int) int {
	if port < len(w.call.In) {
		return w.call.In[port].Elem.Bits / 8
	}
	return w.call.Out[0].Elem.Bits / 8
}

func (w *walk) stride(d, port int) int { return int(w.strides[d*w.ports+port]) }

// chunks visits the whole tile, in chunks of at most so many lanes.
func (w *walk) chunks(most int, visit func(piece)) {
	width, height, sheets, rows := int(w.lengths[0]), int(w.lengths[1]), int64(1), 1
	if width < 4*unit {
		rows = most / width
	}
	for _, n := range w.lengths[2:] {
		sheets *= n
	}
	for sheet := range sheets {
		clear(w.offsets)
		for d := 2; sheet > 0; d++ {
			for port := range w.ports {
				w.offsets[port] += sheet % w.lengths[d] * int64(w.stride(d, port))
			}
			sheet /= w.lengths[d]
		}
		for y := 0; y < height; y += rows {
			for x := 0; x < width; x += most {
				visit(piece{x, y, min(most, width-x), min(rows, height-y)})
			}
		}
	}
}

func (w *walk) start(port int, c piece) []byte {
	return w.view(port).Data[int(w.offsets[port])+c.x*w.stride(0, port)+c.y*w.stride(1, port):]
}

// whole returns a chunk of a port, if it lies in one piece.
func (w *walk) whole(port int, c piece) ([]byte, bool) {
	size := w.size(port)
	return w.start(port, c), w.stride(0, port) == size && (c.rows == 1 || w.stride(1, port) == c.width*size)
}

func (w *walk) gather(to []byte, port int, c piece) {
	size := w.size(port)
	move.Sheet{
		To: to, ToRow: c.width * size, From: w.start(port, c), Step: w.stride(0, port), FromRow: w.stride(1, port),
		Size: size, Width: c.width, Height: c.rows,
	}.Fast()
}

func (w *walk) scatter(from []byte, c piece) {
	port := w.ports - 1
	size := w.size(port)
	s := move.Sheet{
		To: w.start(port, c), ToRow: w.stride(1, port), From: from, Step: size, FromRow: c.width * size,
		Size: size, Width: c.width, Height: c.rows,
	}
	if step := w.stride(0, port); step != size { // the tile is one sample wide, so each lane is a row
		for y := range c.rows {
			move.Sheet{To: s.To[y*s.ToRow:], ToRow: step, From: from[y*s.FromRow:], Step: size, FromRow: size, Size: size, Width: 1, Height: c.width}.Fast()
		}
		return
	}
	s.Fast()
}
