package fold

import (
	"fmt"
	"unsafe"

	"github.com/accelnode/accelnode/host/reduce"
	"github.com/accelnode/accelnode/host/stream"
	"github.com/accelnode/accelnode/host/task"
	"github.com/accelnode/accelnode/kernels/internal/floats"
)

var errOverflow = fmt.Errorf(`%w: a sum does not fit in 64 bits; cast the samples to "f64" first`, task.ErrOverflow)

// A stack is rows of samples, each of which is to be combined with a row of
// results. Its distances are in bytes.
type stack struct {
	out, in         []byte
	outStep, inStep int // from one result to the next
	width           int // results
	rows, pitch     int
}

// A stacker combines the rows of a stack with its results, in order.
type stacker func(stack) error

// A picker returns the stacker for samples of a type.
type picker func(reduce.Op, stream.Elem) stacker

// stackerOf is the picker of plain Go.
func stackerOf(op reduce.Op, e stream.Elem) stacker {
	switch e.Kind {
	case stream.Unsigned:
		return [...]stacker{whole[uint8, uint64](op), whole[uint16, uint64](op), whole[uint32, uint64](op), whole[uint64, uint64](op)}[sizeIndex(e)]
	case stream.Signed:
		return [...]stacker{whole[int8, int64](op), whole[int16, int64](op), whole[int32, int64](op), whole[int64, int64](op)}[sizeIndex(e)]
	default:
		return [...]stacker{2: floating[float32](op), 3: floating[float64](op)}[sizeIndex(e)]
	}
}

// sizeIndex gives 0 for 8 bits, up to 3 for 64.
func sizeIndex(e stream.Elem) int { return min(e.Bits/16, 3) }

// typed returns a stack's memory as lanes, and turns its distances into lanes.
func typed[R, T stream.Lane](s *stack) (out []R, in []T) {
	outSize, inSize := int(unsafe.Sizeof(R(0))), int(unsafe.Sizeof(T(0)))
	s.outStep, s.inStep, s.pitch = s.outStep/outSize, s.inStep/inSize, s.pitch/inSize
	return stream.Lanes[R](s.out), stream.Lanes[T](s.in)
}

func whole[T stream.Lane, S uint64 | int64](op reduce.Op) stacker {
	if op != reduce.Sum {
		return extreme[T](op)
	}
	return func(s stack) error {
		out, in := typed[S, T](&s)
		for x := range s.width {
			sum := out[x*s.outStep]
			for row := range s.rows {
				v := S(in[x*s.inStep+row*s.pitch])
				if (sum+v < sum) != (v < 0) {
					return errOverflow
				}
				sum += v
			}
			out[x*s.outStep] = sum
		}
		return nil
	}
}

func floating[F floats.Float](op reduce.Op) stacker {
	if op != reduce.Sum {
		combine := extreme[F](op)
		return func(s stack) error {
			err := combine(s)
			out, _ := typed[F, F](&s)
			for x := range s.width {
				out[x*s.outStep] = floats.Canonical(out[x*s.outStep])
			}
			return err
		}
	}
	return func(s stack) error {
		out, in := typed[float64, F](&s)
		for x := range s.width {
			sum := out[x*s.outStep]
			for row := range s.rows {
				sum += float64(in[x*s.inStep+row*s.pitch])
			}
			out[x*s.outStep] = floats.Canonical(sum)
		}
		return nil
	}
}

func extreme[T stream.Lane](op reduce.Op) stacker {
	least := op == reduce.Min
	return func(s stack) error {
		out, in := typed[T, T](&s)
		for x := range s.width {
			best := out[x*s.outStep]
			for row := range s.rows {
				if v := in[x*s.inStep+row*s.pitch]; least {
					best = min(best, v)
				} else {
					best = max(best, v)
				}
			}
			out[x*s.outStep] = best
		}
		return nil
	}
}
