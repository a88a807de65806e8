package convolve

import (
	"slices"
	"unsafe"

	"golang.org/x/sys/cpu"

	"github.com/accelnode/accelnode/host/stream"
	"github.com/accelnode/accelnode/host/task"
	"github.com/accelnode/accelnode/kernels/internal/floats"
	"github.com/accelnode/accelnode/kernels/internal/fourier"
	"github.com/accelnode/accelnode/kernels/internal/picture"
)

//go:generate go run -C ../_gen ./convolve -out ../convolve/convolve_amd64.s

func init() {
	if cpu.X86.HasAVX2 && cpu.X86.HasFMA {
		Task.Variants = append(Task.Variants, task.Variant{Name: "avx2", Kind: task.CPU, Prepare: func(c *task.Call) (task.Kernel, error) {
			if single(c) {
				return avx2[float32](c, weigh32), nil
			}
			return avx2[float64](c, weigh64), nil
		}})
		FFT.Variants = append(FFT.Variants, task.Variant{Name: "avx2", Kind: task.CPU, Prepare: func(c *task.Call) (task.Kernel, error) {
			return c.Derived.(*spectral).kernel(c, fourier.AVX2), nil
		}})
	}
}

const (
	chunkBytes  = 128            // of sums; registers hold two chunks
	pairBytes   = 2 * chunkBytes // a row with less is thin
	rowBytes    = 1 << 10        // of a block, so that the rows under the kernel stay in the first-level cache
	windowBytes = 96 << 10       // of a block's window, for the second
	tapBytes    = 16
)

type tap[F floats.Float] struct {
	offset int
	weight F
}

// A weigher computes two chunks of sums, some bytes apart, at each step along a
// width of at least one step. The last may overlap the one before. There may be
// no taps, but an offset above all the others is at their end.
type weigher func(sums, window, taps, end *byte, sumsApart, windowApart, step, width int)

func weigh32(sums, window, taps, end *byte, sumsApart, windowApart, step, width int)
func weigh64(sums, window, taps, end *byte, sumsApart, windowApart, step, width int)

// These do what store does to 8 or more float64 sums, unless they return false.
func narrow8(dst, src *byte, width int) bool
func narrow16(dst, src *byte, width int) bool
func narrow32(dst, src *byte, width int) bool
func narrow64(dst, src *byte, width int) bool
func narrowFloat(dst, src *byte, width int) bool

// is reports whether e is an F.
func is[F floats.Float](e stream.Elem) bool {
	return e.Kind == stream.Float && e.Size() == floats.Size[F]()
}

func roundUp(n, unit int) int { return stream.CeilDiv(n, unit) * unit }

// pitch returns the bytes between rows of n samples in a window. Long rows start aligned.
func pitch[F floats.Float](n int) int {
	if n *= floats.Size[F](); n < pairBytes {
		return n
	}
	return roundUp(n, 64)
}

// A blocked call takes a tile in blocks of one shape. It converts each block's
// window to packed floats in scratch, where a tap is one offset, whatever the rank.
type blocked[F floats.Float] struct {
	*task.Call
	weigh            weigher
	widen            func(dst []F, src []byte)
	narrow           func(dst, src *byte, width int) bool
	block, kernel    []int
	sumsAt, windowAt int
}

func avx2[F floats.Float](c *task.Call, weigh weigher) task.Kernel {
	b := &blocked[F]{
		Call: c, weigh: weigh, widen: floats.Converter[F](c.In[0].Elem), narrow: narrowFloat,
		kernel: c.In[1].Sizes(), block: slices.Repeat([]int{1}, len(c.Space)),
	}
	if e := c.Out[0].Elem; e.Kind != stream.Float {
		b.narrow = map[int]func(dst, src *byte, width int) bool{8: narrow8, 16: narrow16, 32: narrow32, 64: narrow64}[e.Bits]
	}
	b.block[0] = min(c.Space[0], rowBytes/floats.Size[F]())
	if len(b.block) > 1 {
		b.block[1] = min(c.Space[1], 2)
	}
	for b.bytes(b.block[0]) <= windowBytes/2 && b.grow() {
	}
	// Sums take two rows, or in a thin tile as much as its window.
	sums := max(2*b.block[0]*floats.Size[F](), b.bytes(min(b.block[0], pairBytes/floats.Size[F]())))
	room := func(bytes int) int { return roundUp(bytes, pairBytes) + pairBytes }
	b.sumsAt = room(tapsAt + c.In[1].Box().Volume()*tapBytes)
	b.windowAt = b.sumsAt + room(sums)
	return task.Kernel{Scratch: b.windowAt + room(b.bytes(b.block[0])), Run: b.run}
}

// bytes returns the size of the window of a block of some width.
func (b *blocked[F]) bytes(width int) int {
	n := pitch[F](width + b.kernel[0] - 1)
	for d := 1; d < len(b.block); d++ {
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

// Scratch has a walk, and then the taps.
const tapsAt = walkBytes

func (b *blocked[F]) run(t *task.Tile) error {
	w, rank := walkIn(t.Scratch), len(t.Box)
	grid, apps, reach := stream.Box(w.grid[:rank]), stream.Box(w.apps[:rank]), stream.Box(w.reach[:rank])
	at, size := w.at[:rank], w.size[:rank]
	for d, s := range t.Box {
		grid[d].Hi = stream.CeilDiv(s.Len(), b.block[d])
		if size[d] = stream.CeilDiv(s.Len(), grid[d].Hi); d < 2 { // whole pairs of chunks, and of rows
			size[d] = min(roundUp(size[d], []int{pairBytes / floats.Size[F](), 2}[d]), s.Len(), b.block[d])
		}
		reach[d].Hi = size[d] + b.kernel[d] - 1
	}
	window := stream.View{Data: t.Scratch[b.windowAt:], Box: reach, Stride: w.stride[:rank]}
	window.Stride[0] = floats.Size[F]()
	stream.Pack(window.Stride[1:], reach[1:], pitch[F](reach[0].Hi))
	thin := size[0]*floats.Size[F]() < pairBytes
	inPlace := is[F](b.In[0].Elem) && !thin
	if thin {
		clear(t.Scratch[b.sumsAt:b.windowAt]) // what lies between sums is converted too
	} else if inPlace {
		window.Data, window.Stride = t.In[0].Data, t.In[0].Stride
	}
	taps := unsafe.Slice((*tap[F])(unsafe.Pointer(&t.Scratch[tapsAt])), (b.sumsAt-tapsAt)/tapBytes)[:0]
	eachTap(t.In[1], b.In[1].Elem, window, func(weight F, samples []byte) {
		taps = append(taps, tap[F]{len(window.Data) - len(samples), weight})
	})
	taps = append(taps, tap[F]{offset: 1 << 62})

	for ok := grid.First(at); ok; ok = grid.Next(at) {
		for d, s := range t.Box {
			lo := min(s.Lo+at[d]*size[d], s.Hi-size[d]) // the last block overlaps the one before
			apps[d] = stream.Span{Lo: lo, Hi: lo + size[d]}
		}
		if in := t.In[0].Sub(b.Reads[0].Map(reach, apps)); inPlace {
			window.Data = in.Data
		} else {
			load(window, in, b.widen)
		}
		corners, room := stream.View{Data: window.Data, Box: apps, Stride: window.Stride}, t.Scratch[b.sumsAt:b.windowAt]
		if thin {
			b.sumThin(t.Out[0].Sub(apps), corners, taps, room, w.narrow[:rank])
		} else {
			b.sumRows(t.Out[0].Sub(apps), corners, taps, room)
		}
	}
	return nil
}

// sumRows computes a box of the result, two rows at a time. corners gives the first sample of each sum.
func (b *blocked[F]) sumRows(out, corners stream.View, taps []tap[F], room []byte) {
	width, direct := out.Box[0].Len()*floats.Size[F](), is[F](b.Out[0].Elem)
	rows, stride, sheets := rowsOf(out, 1)
	_, step, _ := rowsOf(corners, 1)
	for i := range sheets {
		to, from := picture.Nth(out, 2, i), picture.Nth(corners, 2, i)
		for y := 0; y < rows; y += 2 {
			sums, apart := room, width
			if direct {
				sums, apart = to[y*stride:], stride
			}
			if y+1 < rows {
				b.sum(sums, from[y*step:], taps, apart, step, chunkBytes, width)
			} else {
				b.sum(sums, from[y*step:], taps, chunkBytes, chunkBytes, pairBytes, width)
			}
			for k := 0; !direct && k < min(rows-y, 2); k++ {
				b.store(to[(y+k)*stride:], room[k*width:][:width])
			}
		}
	}
}

// sumThin is sumRows for short rows. The sums run on through the window's margins
// into the next rows, and those that are wanted are picked out afterwards.
func (b *blocked[F]) sumThin(out, corners stream.View, taps []tap[F], room []byte, stride []int) {
	rank, width, span := 1, floats.Size[F](), floats.Size[F]()
	for d, s := range out.Box {
		if span += (s.Len() - 1) * corners.Stride[d]; d == 0 || corners.Stride[d] < pairBytes {
			rank, width = d+1, span
		}
		stride[d] = corners.Stride[d] / floats.Size[F]() * out.Stride[0]
	}
	for i := range out.Box[rank:].Volume() {
		from := picture.Nth(corners, rank, i)
		b.sum(room[len(corners.Data)-len(from):], from, taps, chunkBytes, chunkBytes, pairBytes, max(width, pairBytes))
	}
	results := stream.View{Data: room, Box: out.Box, Stride: stride}
	if !is[F](b.Out[0].Elem) {
		results.Data = corners.Data // the window is done with
		b.store(results.Data, room[:span])
	}
	stream.Copy(out, results)
}

func (b *blocked[F]) sum(sums, window []byte, taps []tap[F], sumsApart, windowApart, step, width int) {
	b.weigh(&sums[0], &window[0], (*byte)(unsafe.Pointer(&taps[0])), (*byte)(unsafe.Pointer(&taps[len(taps)-1])), sumsApart, windowApart, step, width)
}

// store converts float64 sums to another type.
func (b *blocked[F]) store(dst, sums []byte) {
	if n := len(sums) / 8; n < 8 || !b.narrow(&dst[0], &sums[0], n) {
		store(dst, b.Out[0].Elem, stream.Lanes[F](sums))
	}
}
