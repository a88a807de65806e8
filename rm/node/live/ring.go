package live

import (
	"iter"
	"slices"

	"github.com/accelnode/accelnode/host/stream"
	"github.com/accelnode/accelnode/host/wire"
)

// A ring holds the window of one member. Position t lies at t modulo its length.
type ring struct {
	stream.View
	written []uint64 // a bit for each element
}

func newRing(e stream.Elem, sizes []int) ring {
	box := stream.BoxOf(sizes...)
	return ring{stream.NewView(e, box), make([]uint64, stream.CeilDiv(box.Volume(), 64))}
}

// places yields the memory for a span of a box, in the coordinates of the stream.
func (r ring) places(box stream.Box, span stream.Span) iter.Seq[stream.View] {
	return func(yield func(stream.View) bool) {
		outer := len(box) - 1
		length := r.Box[outer].Hi
		for at := span.Lo; at < span.Hi; {
			n := min(span.Hi-at, length-at%length)
			part := append(slices.Clone(box[:outer]), stream.Span{Lo: at % length, Hi: at%length + n})
			place := r.Sub(part)
			part[outer] = stream.Span{Lo: at, Hi: at + n}
			if at += n; !yield(place) {
				return
			}
		}
	}
}

// marks yields each word of written that a span of a box touches, with its bits there.
func (r ring) marks(box stream.Box, span stream.Span) iter.Seq2[*uint64, uint64] {
	return func(yield func(*uint64, uint64) bool) {
		for run := range wire.Runs(slices.Collect(r.places(box, span))...) {
			at := (cap(r.Data) - cap(run)) / r.Stride[0]
			for end := at + len(run)/r.Stride[0]; at < end; {
				n := min(end-at, 64-at%64)
				if !yield(&r.written[at/64], (1<<n-1)<<(at%64)) {
					return
				}
				at += n
			}
		}
	}
}

// put copies in a span of v, unless any of that is written.
func (r ring) put(v stream.View, span stream.Span) bool {
	for word, bits := range r.marks(v.Box, span) {
		if *word&bits != 0 {
			return false
		}
	}
	for word, bits := range r.marks(v.Box, span) {
		*word |= bits
	}
	for place := range r.places(v.Box, span) {
		stream.Copy(place, v)
	}
	return true
}

// get copies out a span of v, if all of that is written.
func (r ring) get(v stream.View, span stream.Span) bool {
	for word, bits := range r.marks(v.Box, span) {
		if *word&bits != bits {
			return false
		}
	}
	for place := range r.places(v.Box, span) {
		stream.Copy(v, place)
	}
	return true
}

// erase makes room for the positions that follow a span.
func (r ring) erase(span stream.Span) {
	for word, bits := range r.marks(r.Box, span) {
		*word &^= bits
	}
}
