package convolve

import (
	"math"
	"math/bits"
	"slices"
	"sync"

	"github.com/accelnode/accelnode/host/stream"
	"github.com/accelnode/accelnode/host/task"
	"github.com/accelnode/accelnode/kernels/internal/floats"
	"github.com/accelnode/accelnode/kernels/internal/fourier"
	"github.com/accelnode/accelnode/kernels/internal/picture"
)

// FFT is convolve_fft.
var FFT = &task.Task{
	Name: "convolve_fft",
	Doc: `Convolve an array with a large kernel, by Fourier transforms.

It is convolve, but for its rounding, and gives only floats. The transforms are
of fixed blocks, so an error is relative to the greatest results nearby, and a
NaN spoils its whole block. They are in float32 if the result is, and the array
is float32 or integers of up to 16 bits.`,
	In:     ports,
	Out:    []task.Port{{Name: "out", Doc: "Floats, in the shape of in."}},
	Params: []task.Param{dtypeParam},
	Bind:   bindFFT,
	Reference: func(c *task.Call, t *task.Tile) error {
		k, own := c.Derived.(*spectral).kernel(c, fourier.Plain), *t
		own.Scratch = make([]byte, k.Scratch)
		return k.Run(&own)
	},
	Variants: []task.Variant{{Name: "portable", Kind: task.CPU, Prepare: func(c *task.Call) (task.Kernel, error) {
		return c.Derived.(*spectral).kernel(c, fourier.Plain), nil
	}}},
	Version: "1",
}

// A spectral is the shape of a call's transforms. A block's window lies packed in
// one, where a shift along any dimension is a shift along the transform. An
// application is two blocks along the outermost dimension: the real and imaginary parts.
type spectral struct {
	n, size   int // values, and the bytes of a part
	block     []int
	transform func() *fourier.Transform
}

func bindFFT(c *task.Call) error {
	e, err := check(c)
	if err != nil {
		return err
	}
	if e.Kind != stream.Float && c.Text(dtypeParam.Name) == "same" {
		return c.Refuse(0, "floats, unless dtype is f32 or f64", "give a dtype, since transforms do not give whole sums exactly")
	}
	if e.Kind != stream.Float {
		return &task.ParamError{Param: dtypeParam, Value: c.Args[dtypeParam.Name], Want: "f32 or f64, since transforms do not give whole sums exactly"}
	}
	s := &spectral{size: 8}
	if in := c.In[0].Elem; e == stream.F32 && (in == stream.F32 || in.Bits <= 16) {
		s.size = 4
	}
	s.n, s.block = cheapest(c.In[0].Sizes(), c.In[1].Sizes(), c.In[1].Box().Volume())
	s.transform, c.Derived = sync.OnceValue(func() *fourier.Transform { return fourier.New(s.n, s.size) }), s
	pair := slices.Clone(s.block)
	pair[len(pair)-1] *= 2
	declare(c, e, pair)
	return nil
}

// cheapest returns the length of transform, and the block, that cost the least for
// each result. The outermost size plays no part, since a pipe's may be unknown.
func cheapest(sizes, kernel []int, weights int) (length int, block []int) {
	const shortest, longest, cached = 1 << 8, 1 << 18, 16 // the last is a logarithm
	least := math.Inf(1)
	for n := max(shortest, 1<<bits.Len(uint(weights))); n <= max(longest, 4*weights); n *= 2 {
		b, log := fit(sizes, kernel, n), bits.Len(uint(n))-1
		cost := float64(n) * float64(log+3*max(log-cached, 0)) / float64(b[len(b)-1])
		for d, side := range b[:len(b)-1] {
			cost *= float64(stream.CeilDiv(sizes[d], side))
		}
		if cost < least {
			length, block, least = n, b, cost
		}
	}
	return length, block
}

// fit grows a block, where its window overlaps most, for as long as that has at most n samples.
func fit(sizes, kernel []int, n int) []int {
	block, outer := slices.Repeat([]int{1}, len(sizes)), len(sizes)-1
	// most returns the longest that a side can be beside the others.
	most := func(d int) int {
		room := n
		for i, side := range block {
			if i != d {
				room /= side + kernel[i] - 1
			}
		}
		return room - kernel[d] + 1
	}
	for {
		best := -1
		for d, side := range block {
			if (d == outer || side < sizes[d]) && side < most(d) && (best < 0 || (kernel[d]-1)*block[best] > (kernel[best]-1)*side) {
				best = d
			}
		}
		if best < 0 {
			break
		}
		block[best] = min(block[best]+block[best]/16+1, most(best))
	}
	for d, side := range block[:outer] { // even shares leave more for the outermost
		block[d] = stream.CeilDiv(sizes[d], stream.CeilDiv(sizes[d], side))
	}
	block[outer] = most(outer)
	return block
}

func (s *spectral) kernel(c *task.Call, convolve fourier.Convolver) task.Kernel {
	run := transformer[float32](c, s, convolve)
	if s.size == 8 {
		run = transformer[float64](c, s, convolve)
	}
	return task.Kernel{Scratch: 4*fourier.Plane(s.n, s.size) + walkBytes, Run: run}
}

func transformer[F floats.Float](c *task.Call, s *spectral, convolve fourier.Convolver) func(*task.Tile) error {
	widen, kernel, outer := floats.Converter[F](c.In[0].Elem), c.In[1].Sizes(), len(s.block)-1
	window, stride, first := stream.BoxOf(s.block...), make([]int, len(kernel)), 0
	for d, size := range kernel {
		window[d].Hi += size - 1
	}
	used := stream.Pack(stride, window, s.size)
	for d, size := range kernel {
		first += (size - 1) * stride[d] // the first result that wraps around nothing
	}
	return func(t *task.Tile) error {
		transform := s.transform()
		plane := transform.Plane()
		spectrum, x := t.Scratch[:2*plane], t.Scratch[2*plane:]
		clear(spectrum)
		eachTap(t.In[1], c.In[1].Elem, stream.View{Data: spectrum, Stride: stride}, func(weight F, from []byte) {
			stream.Lanes[F](spectrum)[(first-len(spectrum)+len(from))/s.size] = weight / F(s.n)
		})
		convolve(transform, spectrum, nil)

		w := walkIn(t.Scratch[4*plane:])
		at, app, in, out := w.at[:outer+1], stream.Box(w.grid[:outer+1]), stream.Box(w.reach[:outer+1]), stream.Box(w.apps[:outer+1])
		for ok := t.Box.First(at); ok; ok = t.Box.Next(at) {
			for d := range app {
				app[d] = stream.Span{Lo: at[d], Hi: at[d] + 1}
			}
			from, to := t.In[0].Sub(c.Reads[0].Map(in, app)), t.Out[0].Sub(c.Writes[0].Map(out, app))
			in[outer].Hi, out[outer].Hi = in[outer].Hi-s.block[outer], out[outer].Hi-s.block[outer]
			for part := range 2 {
				load(stream.View{Data: x[part*plane:], Box: in, Stride: stride}, half(from, part*s.block[outer]), widen)
				clear(x[part*plane:][used:plane])
			}
			convolve(transform, x, spectrum)
			for part := range 2 {
				results, to := stream.View{Data: x[part*plane+first:], Box: out, Stride: stride}, half(to, part*s.block[outer])
				rank, width := picture.Joined(out, results, to)
				for row := range out[rank:].Volume() {
					store(picture.Nth(to, rank, row), c.Out[0].Elem, stream.Lanes[F](picture.Nth(results, rank, row))[:width])
				}
			}
		}
		return nil
	}
}

// half moves the data of a view along its outermost dimension.
func half(v stream.View, by int) stream.View {
	v.Data = v.Data[by*v.Stride[len(v.Stride)-1]:]
	return v
}
