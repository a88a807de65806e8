package convolve

import (
	"slices"
	"unsafe"

	"golang.org/x/sys/cpu"

	"github.com/accelnode/accelnode/host/stream"
	"github.com/accelnode/accelnode/host/task"
	"github.com/accelnode/accelnode/kernels/internal/floats"
	"github.com/accelnode/accelnode/kernels/internal/picture"
)

//go:generate go run -C ../_gen ./convolve -out ../convolve/convolve_amd64.s

func init() {
	if cpu.X86.HasAVX2 && cpu.X86.HasFMA {
		Task.Variants = append(Task.Variants, task.Variant{Name: "avx2", Kind: task.CPU, Prepare: func(c *task.Call) (task.Kernel, error) {
			if single(c) {
				return avx2(c, weigh32), nil
			}
			return avx2(c, weigh64), nil
		}})
	}
}

const (
	chunkBytes  = 256       // of sums that registers hold
	rowBytes    = 1 << 10   // of a block, so that the rows under the kernel stay in the first-level cache
	windowBytes = 128 << 10 // of a block's window, for the second
	tapBytes    = 16
)

type tap[F floats.Float] struct {
	offset int
	weight F
}

// weigh32 and weigh64 compute chunks of consecutive sums. There may be no taps.
func weigh32(sums *float32, window, taps *byte, count, chunks int)
func weigh64(sums *float64, window, taps *byte, count, chunks int)

// These convert n samples, rounded up to 8.
func widenU8(dst *float64, src *byte, n int)
func widenI8(dst *float64, src *byte, n int)
func widenU16(dst *float64, src *byte, n int)
func widenI16(dst *float64, src *byte, n int)

// These do what cut does.
func narrow8(dst *byte, src *float64, eights int)
func narrow16(dst *byte, src *float64, eights int)

// converters returns the routines for two elements, or nil for one that has none.
func converters(in, out stream.Elem) (func(*float64, *byte, int), func(*byte, *float64, int)) {
	widen := map[int]func(*float64, *byte, int){8: widenU8, 16: widenU16}
	if in.Kind == stream.Signed {
		widen[8], widen[16] = widenI8, widenI16
	}
	return widen[in.Bits], map[int]func(*byte, *float64, int){8: narrow8, 16: narrow16}[out.Bits]
}

// is reports whether e is an F.
func is[F floats.Float](e stream.Elem) bool {
	return e.Kind == stream.Float && e.Size() == floats.Size[F]()
}

// pitch returns the bytes between rows of n samples in a window. Long rows start aligned.
func pitch[F floats.Float](n int) int {
	if n *= floats.Size[F](); n < chunkBytes {
		return n
	}
	return stream.CeilDiv(n, 64) * 64
}

// A blocked call takes a tile in blocks. It converts each block's window to packed
// floats in scratch, where a tap is one offset, whatever the rank.
type blocked[F floats.Float] struct {
	*task.Call
	weigh            func(sums *F, window, taps *byte, count, chunks int)
	widen            func(dst *float64, src *byte, n int)
	narrow           func(dst *byte, src *float64, eights int)
	block, kernel    []int
	sumsAt, windowAt int
}

func avx2[F floats.Float](c *task.Call, weigh func(*F, *byte, *byte, int, int)) task.Kernel {
	b := &blocked[F]{Call: c, weigh: weigh, kernel: c.In[1].Sizes(), block: slices.Repeat([]int{1}, len(c.Space))}
	b.widen, b.narrow = converters(c.In[0].Elem, c.Out[0].Elem)
	b.block[0] = min(c.Space[0], rowBytes/floats.Size[F]())
	for b.bytes(len(b.block)) <= windowBytes/2 && b.grow() {
	}
	room := func(bytes int) int { return (stream.CeilDiv(bytes, chunkBytes) + 1) * chunkBytes }
	b.sumsAt = room(tapsAt + c.In[1].Box().Volume()*tapBytes)
	b.windowAt = b.sumsAt + room(b.bytes(min(len(b.block), 2)))
	return task.Kernel{Scratch: b.windowAt + room(b.bytes(len(b.block))), Run: b.run}
}

// bytes returns the size of the first dimensions of a block's window.
func (b *blocked[F]) bytes(rank int) int {
	n := pitch[F](b.block[0] + b.kernel[0] - 1)
	for d := 1; d < rank; d++ {
		n *= b.block[d] + b.kernel[d] - 1
	}
	return n
}

// grow doubles the block where its window overlaps most, and reports whether it could.
func (b *blocked[F]) grow() bool {
	best := -1
	for d, size := range b.block {
		if size < b.Space[d] && (best < 0 || (b.kernel[d]-1)*b.block[best] > (b.kernel[best]-1)*size) {
			best = d
		}
	}
	if best >= 0 {
		b.block[best] = min(2*b.block[best], b.Space[best])
	}
	return best >= 0
}

// A walk is the state of a pass over a tile's blocks. It comes first in scratch.
type walk struct {
	grid, apps, reach [maxRank]stream.Span
	at, size, stride  [maxRank]int
}

const tapsAt = int(unsafe.Sizeof(walk{}))

func (b *blocked[F]) run(t *task.Tile) error {
	w, rank := (*walk)(unsafe.Pointer(&t.Scratch[0])), len(t.Box)
	*w = walk{}
	grid, apps, reach := stream.Box(w.grid[:rank]), stream.Box(w.apps[:rank]), stream.Box(w.reach[:rank])
	at, size := w.at[:rank], w.size[:rank]
	window := stream.View{Data: t.Scratch[b.windowAt:], Box: reach, Stride: w.stride[:rank]}
	for d, s := range t.Box {
		size[d] = min(s.Len(), b.block[d])
		grid[d].Hi, reach[d].Hi = stream.CeilDiv(s.Len(), size[d]), size[d]+b.kernel[d]-1
	}
	window.Stride[0] = floats.Size[F]()
	stream.Pack(window.Stride[1:], reach[1:], pitch[F](reach[0].Hi))
	// Floats in whole chunks need no copy.
	inPlace := is[F](b.In[0].Elem) && t.Box[0].Len()*floats.Size[F]()%chunkBytes == 0 && size[0]*floats.Size[F]()%chunkBytes == 0
	if inPlace {
		window.Data, window.Stride = t.In[0].Data, t.In[0].Stride
	}
	taps := unsafe.Slice((*tap[F])(unsafe.Pointer(&t.Scratch[tapsAt])), (b.sumsAt-tapsAt)/tapBytes)[:0]
	eachTap(t.In[1], b.In[1].Elem, window, func(weight F, samples []byte) {
		taps = append(taps, tap[F]{len(window.Data) - len(samples), weight})
	})

	for ok := grid.First(at); ok; ok = grid.Next(at) {
		for d, s := range t.Box {
			lo := s.Lo + at[d]*size[d]
			apps[d] = stream.Span{Lo: lo, Hi: min(lo+size[d], s.Hi)}
		}
		if in := t.In[0].Sub(b.Reads[0].Map(reach, apps)); inPlace {
			window.Data = in.Data
		} else {
			b.load(window, in)
		}
		b.sum(t.Out[0].Sub(apps), stream.View{Data: window.Data, Box: apps, Stride: window.Stride}, taps, t.Scratch[b.sumsAt:b.windowAt])
	}
	return nil
}

// rowsOf returns the rows in each sheet of v, the bytes between them, and the sheets.
func rowsOf(v stream.View) (rows, stride, sheets int) {
	if len(v.Box) == 1 {
		return 1, 0, 1
	}
	return v.Box[1].Len(), v.Stride[1], v.Box[2:].Volume()
}

// load converts a box of the input into a window.
func (b *blocked[F]) load(window, in stream.View) {
	e, width := b.In[0].Elem, in.Box[0].Len()
	rows, stride, sheets := rowsOf(in)
	_, step, _ := rowsOf(window)
	for i := range sheets {
		to, from := picture.Nth(window, 2, i), picture.Nth(in, 2, i)
		for y := range rows {
			switch dst, src := to[y*step:], from[y*stride:]; {
			case is[F](e):
				copy(dst, src[:width*e.Size()])
			case b.widen != nil:
				b.widen(&stream.Lanes[float64](dst)[0], &src[0], width)
			default:
				floats.Convert(stream.Lanes[F](dst), src, e, width)
			}
		}
	}
}

// sum computes a box of the result. corners gives the first sample of each sum.
func (b *blocked[F]) sum(out, corners stream.View, taps []tap[F], room []byte) {
	width := out.Box[0].Len() * floats.Size[F]()
	rows, stride, sheets := rowsOf(out)
	_, step, _ := rowsOf(corners)
	// Where a row would leave much of a chunk unused, the sums run on through the
	// window's margin into the next row.
	together := 1
	if width%chunkBytes != 0 && stream.CeilDiv(width, chunkBytes)*chunkBytes > step {
		together = rows
	}
	weigh := func(sums, window []byte) {
		b.weigh(&stream.Lanes[F](sums)[0], &window[0], (*byte)(unsafe.Pointer(unsafe.SliceData(taps))), len(taps), stream.CeilDiv((together-1)*step+width, chunkBytes))
	}
	direct := is[F](b.Out[0].Elem) && width%chunkBytes == 0
	for i := range sheets {
		to, from := picture.Nth(out, 2, i), picture.Nth(corners, 2, i)
		for y := range rows {
			switch {
			case direct:
				weigh(to[y*stride:], from[y*step:])
			case together > 1 && y > 0:
				b.store(to[y*stride:], room[y*step:][:width])
			default:
				weigh(room, from[y*step:])
				b.store(to[y*stride:], room[:width])
			}
		}
	}
}

func (b *blocked[F]) store(dst, sums []byte) {
	e, done := b.Out[0].Elem, 0
	if is[F](e) {
		copy(dst, sums)
		return
	}
	if wide := stream.Lanes[float64](sums); b.narrow != nil && len(wide) >= 8 {
		b.narrow(&dst[0], &wide[0], len(wide)/8)
		done = len(wide) / 8 * 8
	}
	store(dst[done*e.Size():], e, stream.Lanes[F](sums)[done:])
}
