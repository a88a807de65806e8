package separable

import (
	"slices"
	"unsafe"

	"golang.org/x/sys/cpu"

	"github.com/accelnode/accelnode/host/move"
	"github.com/accelnode/accelnode/host/stream"
	"github.com/accelnode/accelnode/host/task"
)

func vectorVariants() []task.Variant {
	if !cpu.X86.HasAVX2 || !cpu.X86.HasFMA {
		return nil
	}
	return []task.Variant{{Name: "avx2", Kind: task.CPU, Prepare: func(c *task.Call) (task.Kernel, error) {
		if c.Derived.(*filter).transform > 0 {
			return vectorSpectral(c), nil
		}
		if k, ok := newPolyphase(c); ok {
			return k, nil
		}
		k := &kernel{layout: newLayout(c), call: c}
		k.combiner = [...]combiner{combineFixed, combineSingle, combineDouble}[k.precision]
		k.widener, k.narrower = k.vectorConversions()
		return task.Kernel{Run: k.run, Scratch: 2*k.buffer + 2*k.turned + k.spare}, nil
	}}}
}

// A kernel computes a call with one operation: a weighted sum of rows. A pass
// that steps by 1 sums the buffer shifted by each tap. Any other sums a new set of
// rows for each result, and if those are narrow it transposes them first.
type kernel struct {
	layout
	call              *task.Call
	combiner          combiner
	widener, narrower conversion
}

// A run is the work on one tile.
type run struct {
	*kernel
	tile    *task.Tile
	weights [maxRank]table
	// results and window are those of the block in hand.
	results, window [maxRank]stream.Span
	// from holds the block so far, with sizes and no gaps.
	sizes                      [maxRank]int
	from, to, turnFrom, turnTo []byte
}

func (k *kernel) run(tile *task.Tile) error {
	r, rest := run{kernel: k, tile: tile}, tile.Scratch
	take := func(n int) (b []byte) {
		b, rest = rest[:n:n], rest[n:]
		return b
	}
	r.from, r.to, r.turnFrom, r.turnTo = take(k.buffer), take(k.buffer), take(k.turned), take(k.turned)
	for d, p := range k.passes {
		if p.taps > 0 {
			r.weights[d] = k.table(k.call, tile, d, rest)
		}
	}
	r.blocks(len(tile.Box) - 1)
	return nil
}

// blocks computes the blocks along dimension d and those within it.
func (r *run) blocks(d int) {
	if d < 0 {
		r.compute()
		return
	}
	for all, lo := r.tile.Box[d], r.tile.Box[d].Lo; lo < all.Hi; lo += r.block[d] {
		r.results[d] = stream.Span{Lo: lo, Hi: min(lo+r.block[d], all.Hi)}
		r.window[d] = r.passes[d].window(r.results[d])
		r.blocks(d - 1)
	}
}

func (r *run) compute() {
	rank := len(r.tile.Box)
	results, window := stream.Box(r.results[:rank]), stream.Box(r.window[:rank])
	for d, s := range window {
		r.sizes[d] = s.Len()
	}
	r.sizes[0] = r.pitch(r.sizes[0])
	if r.direct == nil {
		r.widen(r.from, window)
	} else {
		r.shrink(window)
	}
	for d := range slices.Backward(results) {
		switch {
		case r.weights[d] == nil || d == 1 && r.direct != nil:
		case d == 0 && r.canDeliver(results):
			r.deliver(results)
			return
		default:
			r.pass(d)
			r.from, r.to = r.to, r.from
		}
	}
	if r.blend != nil {
		r.widen(r.to, results)
		apart := int(uintptr(unsafe.Pointer(&r.from[0])) - uintptr(unsafe.Pointer(&r.to[0])))
		r.combiner(&r.from[0], &r.to[0], &r.blend[0], &r.blend[0], len(r.blend), len(r.blend), 0, 0, apart, product(r.sizes[:rank])*r.size(), 1)
	}
	r.narrow(results)
}

// pass filters the block along one dimension, from r.from to r.to.
func (r *run) pass(d int) {
	p, n := &r.passes[d], r.results[d].Len()
	inner, outer := product(r.sizes[:d])*r.size(), product(r.sizes[d+1:len(r.tile.Box)])
	fromRow := r.sizes[d] * inner
	if r.sizes[d] = n; d == 0 {
		r.sizes[d] = r.pitch(n)
	}
	strip := roundUp(stripBytes/p.taps+1, 2*wide)
	switch toRow := r.sizes[d] * inner; {
	case p.step == stream.Whole(1) && inner <= strip && !r.turns(d, outer):
		r.combine(r.combiner, d, 0, r.to, r.from, toRow, fromRow, inner, n*inner, outer)
	case inner >= wide:
		for o := range outer {
			// The last strip goes first, since it may run over into the next row.
			for x := (inner - 1) / strip * strip; x >= 0; x -= strip {
				r.combine(r.combiner, d, 0, r.to[o*toRow+x:], r.from[o*fromRow+x:], inner, inner, inner, min(strip, inner-x), n)
			}
		}
	case outer > 1:
		r.across(d, toRow, fromRow, inner, n, outer)
	default:
		length := r.segment(p, n, inner/r.size())
		r.across(d, length*inner, p.step.Times(length)*inner, inner, length, stream.CeilDiv(n, length))
	}
}

// turns reports whether a pass over so many narrow rows transposes them.
func (r *run) turns(d, rows int) bool {
	return r.passes[d].step != stream.Whole(1) || r.long(d) && rows >= wide/r.size()
}

// across makes the first n results of several rows, a few transposed rows at a time.
func (r *run) across(d, toRow, fromRow, inner, n, rows int) {
	size, values := r.size(), inner/r.size()
	for y, most := 0, r.together(values); y < rows; y += most {
		count := roundUp(min(most, rows-y), r.lanes())
		r.turn(d, r.from[y*fromRow:], fromRow, values, n, count)
		r.combine(r.combiner, d, 0, r.turnTo, r.turnFrom, count*inner, count*inner, count*inner, count*inner, n)
		move.Sheet{
			To: r.to[y*toRow:], ToRow: toRow, From: r.turnTo, Step: count * size, FromRow: size,
			Size: size, Width: n * values, Height: count,
		}.Fast()
	}
}

// turn transposes what the first n results of count rows read, into r.turnFrom.
func (r *run) turn(d int, from []byte, fromRow, values, n, count int) {
	size, lo := r.size(), r.results[d].Lo
	move.Sheet{
		To: r.turnFrom, ToRow: count * size, From: from, Step: fromRow, FromRow: size,
		Size: size, Width: count, Height: r.passes[d].window(stream.Span{Lo: lo, Hi: lo + n}).Len() * values,
	}.Fast()
}

// combine runs a combiner along a dimension, from the block's result i on.
func (r *run) combine(with combiner, d, i int, to, from []byte, toRow, fromRow, step, width, rows int) {
	p, records := &r.passes[d], r.weights[d]
	size := r.recordSize(p.taps)
	_ = to[(rows-1)*toRow+roundUp(width, vector)-1]
	if weights := r.padded[d]; weights != nil && fromRow == step && width%line == 0 && rows >= slideRows {
		for y := 0; y < rows; y += slideRows {
			y = min(y, rows-slideRows)
			slideSingle(&to[y*toRow], &from[y*step], &weights[0], p.taps+slideRows-1, toRow, step, width)
		}
		return
	}
	with(&to[0], &from[0], &records[(r.results[d].Lo+i)%p.step.Den*size], &records[0], len(records), size, toRow, fromRow, step, width, rows)
}
