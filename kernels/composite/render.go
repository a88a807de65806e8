package composite

import (
	"bytes"

	"github.com/accelnode/accelnode/host/scene"
	"github.com/accelnode/accelnode/host/stream"
	"github.com/accelnode/accelnode/host/task"
)

// A patch is where one layer meets one frame of a tile. Its width and strides
// are in bytes.
type patch struct {
	out, samples, alpha                   []byte
	outStride, samplesStride, alphaStride int
	width, height                         int
}

// plainBlend returns the definition of blending.
func plainBlend(e stream.Elem) func(patch) {
	if e.Bits == 8 {
		return func(p patch) { blendRows[uint8](p, uint32(e.Max)) }
	}
	return func(p patch) { blendRows[uint16](p, uint32(e.Max)) }
}

func blendRows[T uint8 | uint16](p patch, full uint32) {
	for y := range p.height {
		out := stream.Lanes[T](p.out[y*p.outStride:][:p.width])
		samples := stream.Lanes[T](p.samples[y*p.samplesStride:][:p.width])
		for x, a := range stream.Lanes[T](p.alpha[y*p.alphaStride:][:p.width]) {
			out[x] = T((uint32(samples[x])*uint32(a) + uint32(out[x])*(full-uint32(a)) + full/2) / full)
		}
	}
}

// straighten divides by alpha. That changes nothing where the canvas is clear or
// opaque, which is nearly everywhere, so it passes over such runs whole.
func straighten[T uint8 | uint16](p patch, full uint32) {
	var empty, opaque [64]T
	for i := range opaque {
		opaque[i] = T(full)
	}
	for y := range p.height {
		out, alpha := stream.Lanes[T](p.out[y*p.outStride:][:p.width]), stream.Lanes[T](p.alpha[y*p.alphaStride:][:p.width])
		for x := 0; x < len(out); x += len(empty) {
			run := alpha[x:min(x+len(empty), len(out))]
			if len(run) == len(empty) && (*(*[64]T)(run) == empty || *(*[64]T)(run) == opaque) {
				continue
			}
			for i, a := range run {
				if a > 0 {
					out[x+i] = T(min((uint32(out[x+i])*full+uint32(a)/2)/uint32(a), full))
				}
			}
		}
	}
}

// onCPU returns a variant that reads the scene once, not for each tile.
func onCPU(name string, blend func(stream.Elem) func(patch)) task.Variant {
	return task.Variant{Name: name, Kind: task.CPU, Prepare: func(c *task.Call) (task.Kernel, error) {
		r := newRenderer(c, blend(c.Out[0].Elem))
		return task.Kernel{Run: func(t *task.Tile) error {
			r.render(t)
			return nil
		}}, nil
	}}
}

// A renderer touches the canvas once, and then only what each layer covers.
type renderer struct {
	layers []scene.Layer
	in     []stream.Type
	full   []byte // a row of the greatest sample, if that stands for all
	blend  func(patch)
	// straighten is nil for a canvas with no alpha.
	straighten func(p patch, full uint32)
}

func newRenderer(c *task.Call, blend func(patch)) *renderer {
	s, e := sceneOf(c), c.Out[0].Elem
	r := &renderer{layers: s.Layers, in: c.In, blend: blend}
	if s.Coverage {
		r.full = bytes.Repeat([]byte{byte(e.Max), byte(e.Max >> 8)}[:e.Size()], s.Width)
	}
	if s.Straighten {
		if r.straighten = straighten[uint8]; e.Bits == 16 {
			r.straighten = straighten[uint16]
		}
	}
	return r
}

func (r *renderer) render(tile *task.Tile) {
	out := tile.Out[0]
	for t := tile.Box[2].Lo; t < tile.Box[2].Hi; t++ {
		canvas := patch{
			out: out.Data[(t-out.Box[2].Lo)*out.Stride[2]:], outStride: out.Stride[1],
			width: tile.Box[0].Len() * out.Stride[0], height: tile.Box[1].Len(),
		}
		blank := true
		for i := range r.layers {
			l := &r.layers[i]
			p, ok := r.meet(l, tile, t)
			if !ok {
				continue
			}
			if blank && (l.Alpha != scene.None || p.width < canvas.width || p.height < canvas.height) {
				canvas.clear()
			}
			if blank = false; l.Alpha == scene.None {
				p.copy()
			} else {
				r.blend(p)
			}
		}
		if blank {
			canvas.clear()
		} else if alpha := tile.In[len(tile.In)-1]; r.straighten != nil {
			canvas.alpha, canvas.alphaStride = alpha.Data[(t-alpha.Box[2].Lo)*alpha.Stride[2]:], alpha.Stride[1]
			r.straighten(canvas, uint32(r.in[len(r.in)-1].Elem.Max))
		}
	}
}

func (p patch) clear() {
	for y := range p.height {
		clear(p.out[y*p.outStride:][:p.width])
	}
}

func (p patch) copy() {
	for y := range p.height {
		copy(p.out[y*p.outStride:][:p.width], p.samples[y*p.samplesStride:])
	}
}

// meet returns the patch of a layer in frame t of a tile, if it has one.
func (r *renderer) meet(l *scene.Layer, tile *task.Tile, t int) (p patch, ok bool) {
	if t < l.Start || t >= l.Stop {
		return p, false
	}
	// frame returns the position of t in an input, which may be a still.
	frame := func(v stream.View) int { return min(t-l.Start, v.Box[len(v.Box)-1].Hi-1) }
	x, y := l.At(t)
	if l.Moves != scene.None {
		offset := stream.Row[int32](tile.In[l.Moves], 0, frame(tile.In[l.Moves]))
		x, y = x+int(offset[0]), y+int(offset[1])
	}
	size := r.in[l.Samples].Dims
	xs := tile.Box[0].Intersect(stream.Span{Lo: x, Hi: x + size[0].Size})
	ys := tile.Box[1].Intersect(stream.Span{Lo: y, Hi: y + size[1].Size})
	if xs.Empty() || ys.Empty() {
		return p, false
	}
	from := func(input int) ([]byte, int) {
		v := tile.In[input]
		return v.Data[v.Offset(xs.Lo-x, ys.Lo-y, frame(v)):], v.Stride[1]
	}
	out := tile.Out[0]
	p.out, p.outStride, p.width, p.height = out.Data[out.Offset(xs.Lo, ys.Lo, t):], out.Stride[1], xs.Len()*out.Stride[0], ys.Len()
	if p.samples = r.full; r.full == nil {
		p.samples, p.samplesStride = from(l.Samples)
	}
	if l.Alpha != scene.None {
		p.alpha, p.alphaStride = from(l.Alpha)
	}
	return p, true
}
