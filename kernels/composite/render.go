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
	var empty, opaque [32]T
	for i := range opaque {
		opaque[i] = T(full)
	}
	for y := range p.height {
		out, alpha := stream.Lanes[T](p.out[y*p.outStride:][:p.width]), stream.Lanes[T](p.alpha[y*p.alphaStride:][:p.width])
		for x := 0; x < len(out); x += len(empty) {
			run := alpha[x:min(x+len(empty), len(out))]
			if len(run) == len(empty) && (*(*[32]T)(run) == empty || *(*[32]T)(run) == opaque) {
				continue
			}
			for i, a := range run {
				if uint32(a)-1 < full-1 { // it is neither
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
			y, ys := r.overlap(l, tile, 1, t)
			if ys.Empty() {
				continue
			}
			x, xs := r.overlap(l, tile, 0, t)
			if xs.Empty() {
				continue
			}
			p := r.patch(l, tile, xs, ys, xs.Lo-x, ys.Lo-y, t)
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

// frame returns the position of frame t in one of a layer's inputs, which may be a still.
func frame(l *scene.Layer, v stream.View, t int) int { return min(t-l.Start, v.Box[len(v.Box)-1].Hi-1) }

// overlap returns where a layer starts along dimension d in frame t, and what it
// covers of the tile.
func (r *renderer) overlap(l *scene.Layer, tile *task.Tile, d, t int) (int, stream.Span) {
	if t < l.Start || t >= l.Stop {
		return 0, stream.Span{}
	}
	at := l.At(d, t)
	if l.Moves != scene.None {
		at += int(stream.Row[int32](tile.In[l.Moves], d, frame(l, tile.In[l.Moves], t))[0])
	}
	return at, tile.Box[d].Intersect(stream.Span{Lo: at, Hi: at + r.in[l.Samples].Dims[d].Size})
}

// patch returns the part xs by ys of frame t, whose corner is at x, y in the sprite.
func (r *renderer) patch(l *scene.Layer, tile *task.Tile, xs, ys stream.Span, x, y, t int) (p patch) {
	from := func(input int) ([]byte, int) {
		v := tile.In[input]
		return v.Data[v.Offset(x, y, frame(l, v, t)):], v.Stride[1]
	}
	out := tile.Out[0]
	p.out, p.outStride, p.width, p.height = out.Data[out.Offset(xs.Lo, ys.Lo, t):], out.Stride[1], xs.Len()*out.Stride[0], ys.Len()
	if p.samples = r.full; r.full == nil {
		p.samples, p.samplesStride = from(l.Samples)
	}
	if l.Alpha != scene.None {
		p.alpha, p.alphaStride = from(l.Alpha)
	}
	return p
}
