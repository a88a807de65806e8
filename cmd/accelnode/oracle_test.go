package main

// The oracle computes predict by brute force, straight from its definition.

import (
	"reflect"
	"slices"
	"testing"
)

// A coding is the outputs of predict whose bytes are defined.
type coding struct {
	vectors, cost        array
	prediction, residual clip
}

func oracle(c clip, block, search int) coding {
	rows, cols, grey := (c.h+block-1)/block, (c.w+block-1)/block, 1<<(c.depth-1)
	out := coding{
		vectors:    array{descr: "<i2", shape: []int{len(c.frames), rows, cols, 2}},
		cost:       array{descr: "<u4", shape: []int{len(c.frames), rows, cols}},
		prediction: newClip(c.w, c.h, c.tags...),
		residual:   newClip(c.w, c.h, c.tags...),
	}
	old := c.frame(func(_, _, _ int) uint16 { return uint16(grey) })
	for _, now := range c.frames {
		var field []int
		for n := range rows * cols {
			dx, dy, cost := bestVector(now.planes[0], old.planes[0], n%cols*block, n/cols*block, block, search)
			field, out.cost.values = append(field, dx, dy), append(out.cost.values, cost)
		}
		out.vectors.values = append(out.vectors.values, field...)
		predict := func(i, x, y int) uint16 {
			p := old.planes[i]
			v := field[2*(y<<p.sy/block*cols+x<<p.sx/block):]
			return p.at(x+v[0]>>p.sx, y+v[1]>>p.sy)
		}
		prediction := c.frame(predict)
		residual := c.frame(func(i, x, y int) uint16 {
			return uint16((int(now.planes[i].at(x, y)) - int(predict(i, x, y)) + grey) & (2*grey - 1))
		})
		prediction.params, residual.params = now.params, now.params
		out.prediction.frames = append(out.prediction.frames, prediction)
		out.residual.frames = append(out.residual.frames, residual)
		old = now
	}
	return out
}

// bestVector starts from the zero vector and tries the rest in the order of
// the tie rule, so only a smaller sum replaces the best.
func bestVector(now, old plane, x, y, block, search int) (bestX, bestY, best int) {
	side := block + 2*search
	want, window := now.cut(x, y, block, block).pix, old.cut(x-search, y-search, side, side).pix
	best = sad(want, window[search*side+search:], block, side)
	for dy := -search; dy <= search; dy++ {
		for dx := -search; dx <= search; dx++ {
			if sum := sad(want, window[(search+dy)*side+search+dx:], block, side); sum < best {
				bestX, bestY, best = dx, dy, sum
			}
		}
	}
	return bestX, bestY, best
}

//go:norace
func sad(a, b []uint16, block, stride int) (sum int) {
	for y := range block {
		for x := range block {
			d := int(a[y*block+x]) - int(b[y*stride+x])
			sum += max(d, -d)
		}
	}
	return sum
}

// cut returns w×h samples from (x, y), with the nearest edge sample outside.
func (p plane) cut(x, y, w, h int) plane {
	part := plane{w, h, p.sx, p.sy, make([]uint16, w*h)}
	for n := range part.pix {
		part.pix[n] = p.at(x+n%w, y+n/w)
	}
	return part
}

// A part is a choice of frames and a region in luma pixels.
type part struct{ first, end, w, h, x, y int }

func (c clip) part(s part) clip {
	out := newClip(s.w, s.h, c.tags...)
	for _, f := range c.frames[s.first:s.end] {
		cut := out.frame(func(i, x, y int) uint16 {
			p := f.planes[i]
			return p.at(s.x>>p.sx+x, s.y>>p.sy+y)
		})
		cut.params = f.params
		out.frames = append(out.frames, cut)
	}
	return out
}

// part returns the blocks that s touches, from [frames, rows, cols, ...].
func (a array) part(s part, block int) array {
	top, bottom, left, right := s.y/block, (s.y+s.h-1)/block+1, s.x/block, (s.x+s.w-1)/block+1
	out := array{descr: a.descr, shape: append([]int{s.end - s.first, bottom - top, right - left}, a.shape[3:]...)}
	lanes := len(a.values) / (a.shape[0] * a.shape[1] * a.shape[2])
	for t := s.first; t < s.end; t++ {
		for y := top; y < bottom; y++ {
			row := (t*a.shape[1] + y) * a.shape[2]
			out.values = append(out.values, a.values[(row+left)*lanes:(row+right)*lanes]...)
		}
	}
	return out
}

func (c coding) part(s part, block int) coding {
	return coding{c.vectors.part(s, block), c.cost.part(s, block), c.prediction.part(s), c.residual.part(s)}
}

func sameArray(t *testing.T, name string, got, want array) {
	t.Helper()
	if got.descr != want.descr || !slices.Equal(got.shape, want.shape) {
		t.Fatalf("%s is %s %v, want %s %v", name, got.descr, got.shape, want.descr, want.shape)
	}
	for i, v := range want.values {
		if got.values[i] != v {
			t.Fatalf("%s, of shape %v, has %d at index %d, want %d", name, got.shape, got.values[i], i, v)
		}
	}
}

func sameClip(t *testing.T, name string, got, want clip) {
	t.Helper()
	shape := func(c clip) []any { return []any{c.w, c.h, c.tags, len(c.frames)} }
	if !reflect.DeepEqual(shape(got), shape(want)) {
		t.Fatalf("%s has size, tags and length %v, want %v", name, shape(got), shape(want))
	}
	for n, f := range want.frames {
		if got.frames[n].params != f.params {
			t.Fatalf("%s: frame %d has parameters %q, want %q", name, n, got.frames[n].params, f.params)
		}
		for i, p := range f.planes {
			for at, v := range got.frames[n].planes[i].pix {
				if v != p.pix[at] {
					t.Fatalf("%s: frame %d, plane %d has %d at (%d, %d), want %d", name, n, i, v, at%p.w, at/p.w, p.pix[at])
				}
			}
		}
	}
}

// The oracle itself is checked on a case small enough to work by hand.
func TestOracleByHand(t *testing.T) {
	c := newClip(4, 4, "Cmono")
	for _, dot := range []int{1, 2} { // a bright column moves right by one
		c.frames = append(c.frames, c.frame(func(_, x, _ int) uint16 {
			return map[bool]uint16{true: 200, false: 10}[x == dot]
		}))
	}
	got := oracle(c, 4, 1)
	// Frame 0 ties everywhere against grey. In frame 1, every dy ties at dx = -1.
	sameArray(t, "vectors", got.vectors, array{"<i2", []int{2, 1, 1, 2}, []int{0, 0, -1, -1}})
	sameArray(t, "cost", got.cost, array{"<u4", []int{2, 1, 1}, []int{12*118 + 4*72, 0}})
	sameClip(t, "prediction", got.prediction.part(part{1, 2, 4, 4, 0, 0}), c.part(part{1, 2, 4, 4, 0, 0}))
	sameClip(t, "residual", got.residual.part(part{0, 1, 4, 4, 0, 0}), c.part(part{0, 1, 4, 4, 0, 0}))
}
