package quantize

import (
	"context"
	"errors"

	"github.com/accelnode/accelnode/host/graph"
	"github.com/accelnode/accelnode/host/stream"
	"github.com/accelnode/accelnode/kernels/internal/floats"
)

// A book is a codebook that is being made.
type book struct {
	of      stream.Type
	numbers []float64 // each a value of that type
}

// bookType returns the type of some codes for vectors, in the precision that
// nearest_code would search them.
func bookType(vectors stream.Type, e stream.Elem, codes int) (stream.Type, error) {
	t := stream.Array(e, append(vectors.Sizes()[:inner(vectors)], codes)...)
	search, err := Nearest.Call(nil, vectors, t)
	if err != nil {
		return t, errors.Unwrap(err)
	}
	return t.WithElem(search.Out[1].Elem), nil
}

func (b book) code(i int) []float64 { return b.numbers[i*length(b.of):][:length(b.of)] }

// set changes one number, rounded to the book's type.
func (b book) set(i int, x float64) {
	if b.numbers[i] = x; b.of.Elem == stream.F32 {
		b.numbers[i] = float64(float32(x))
	}
}

// stream returns the codes as they are now.
func (b book) stream(s *graph.Scope) (graph.Stream, error) {
	v := stream.NewView(b.of.Elem, b.of.Box())
	for i, x := range b.numbers {
		if b.of.Elem == stream.F32 {
			stream.Lanes[float32](v.Data)[i] = floats.Canonical(float32(x))
		} else {
			stream.Lanes[float64](v.Data)[i] = floats.Canonical(x)
		}
	}
	return s.Constant(b.of, v)
}

// read returns a box of a stream, or with none all of it, as float64.
func read(ctx context.Context, s *graph.Scope, of graph.Stream, box stream.Box) ([]float64, error) {
	v, err := s.Read(ctx, of, box)
	if err != nil {
		return nil, err
	}
	numbers := make([]float64, v.Box.Volume())
	floats.Convert(numbers, v.Data, of.Type().Elem, len(numbers))
	return numbers, nil
}

// count returns how many vectors a bounded stream holds.
func count(vectors stream.Type) int { return vectors.Box()[inner(vectors):].Volume() }

// readVector returns the ith vector, in row-major order.
func readVector(ctx context.Context, s *graph.Scope, vectors graph.Stream, i int) ([]float64, error) {
	box := vectors.Type().Box()
	for d := inner(vectors.Type()); d < len(box); d++ {
		size := box[d].Hi
		box[d], i = stream.Span{Lo: i % size, Hi: i%size + 1}, i/size
	}
	return read(ctx, s, vectors, box)
}
