// Package reduce adds reductions to graphs, as compositions of ordinary tasks.
//
// Blocks of a stream are folded in parallel, and then blocks of those results.
// Along the outermost dimension they join a running total, so a stream of any
// length takes bounded memory. The blocks follow from the inner sizes alone:
// neither the plan nor the length, known or not, changes a result.
package reduce

import (
	"fmt"
	"slices"

	"github.com/accelnode/accelnode/host/expr"
	"github.com/accelnode/accelnode/host/graph"
	"github.com/accelnode/accelnode/host/stream"
	"github.com/accelnode/accelnode/host/task"
)

// An Op is a way to combine samples.
type Op string

// The reductions. A sum is u64, i64 or f64, and a mean is f64. Min and Max keep
// the type. Any NaN makes the result NaN.
const (
	Sum  Op = "sum"
	Mean Op = "mean"
	Min  Op = "min"
	Max  Op = "max"
)

// The names of the tasks that reductions are made of.
const (
	FoldTask    = "fold"
	RunningTask = "fold_running"
	LastTask    = "last"
	OnesTask    = "ones"
	BinsTask    = "count_bins"
)

const (
	// innerBlock is the most samples that are folded at once along an inner dimension.
	innerBlock = 4096
	// mostSamples and mostFrames bound the input that a step of a running total
	// covers. Frames count because a pipe's are each a piece of work, however small.
	mostSamples, mostFrames = 1 << 18, 64
	// leastBlock is the fewest frames in a step whose total is as large as a frame.
	leastBlock = 8
)

// Over says which dimensions a reduction runs along.
type Over struct {
	Dims []string // by name; none means all
	// Keep leaves them in the result, with size 1. Otherwise they are dropped,
	// except that a result with no dimension left has one of size 1.
	Keep bool
}

// Apply adds a reduction of in to its graph. tasks holds the built-in tasks.
func Apply(tasks task.Registry, op Op, in graph.Stream, over Over) (graph.Stream, error) {
	b, err := newBuilder(tasks, in, over)
	switch {
	case err != nil:
		return graph.Stream{}, err
	case op == Mean:
		in = b.mean(in)
	default:
		in = b.reduce(op, in, frameSamples(in.Type()))
	}
	return in, b.err
}

// A builder adds tasks until one fails, and keeps that error.
type builder struct {
	Over
	tasks  task.Registry
	stride int // about how many samples of the input a step covers
	err    error
}

func newBuilder(tasks task.Registry, in graph.Stream, over Over) (*builder, error) {
	t := in.Type()
	for _, name := range over.Dims {
		if t.Dim(name) < 0 {
			return nil, fmt.Errorf("%v has no dimension %q", t, name)
		}
	}
	if slices.Contains(t.Sizes()[:len(t.Dims)-1], stream.Open) {
		return nil, fmt.Errorf("an inner dimension of %v has no end; crop it, or give the input as a file", t)
	}
	for _, name := range []string{FoldTask, RunningTask, LastTask, OnesTask, BinsTask, expr.TaskName} {
		if tasks[name] == nil {
			return nil, fmt.Errorf("this needs the task %q; pass the built-in tasks", name)
		}
	}
	b := &builder{Over: Over{Keep: over.Keep}, tasks: tasks, stride: mostSamples}
	if len(t.Dims) > 2 {
		b.stride = min(mostSamples, mostFrames*frameSamples(t))
	}
	for _, dim := range t.Dims {
		if len(over.Dims) == 0 || slices.Contains(over.Dims, dim.Name) {
			b.Dims = append(b.Dims, dim.Name)
		}
	}
	return b, nil
}

// frameSamples counts the samples at one outermost position.
func frameSamples(t stream.Type) int { return t.Box()[:len(t.Dims)-1].Volume() }

// call adds a task. After an error it returns its first input.
func (b *builder) call(name string, args task.Args, in ...graph.Stream) graph.Stream {
	if b.err != nil {
		return in[0]
	}
	var out []graph.Stream
	if out, b.err = in[0].Graph().Apply(b.tasks[name], args, in...); b.err != nil {
		return in[0]
	}
	return out[0]
}

func (b *builder) fold(op Op, s graph.Stream, dim string, block int, drop bool) graph.Stream {
	args := task.Args{"op": task.Text(string(op)), "dim": task.Text(dim), "block": task.Int(block)}
	if drop {
		args["drop"] = task.Int(1)
	}
	return b.call(FoldTask, args, s)
}

// reduce runs along each dimension in turn, innermost first. Each outermost
// position of s stands for weight samples of the input.
func (b *builder) reduce(op Op, s graph.Stream, weight int) graph.Stream {
	// A column that is reduced whole loses its inner dimensions in the last fold, which saves a pass.
	column := !b.Keep && len(b.Dims) == len(s.Type().Dims) && len(b.Dims) > 1 && frameSamples(s.Type()) == 1
	for _, name := range b.Dims {
		if name == s.Type().Outer().Name {
			kept := ""
			if b.Keep || column || len(s.Type().Dims) == 1 {
				kept = name
			}
			return b.call(LastTask, task.Args{"dim": task.Text(kept)}, b.running(op, s, weight, column))
		}
		if column {
			continue
		}
		size := s.Type().Dims[s.Type().Dim(name)].Size
		for ; size > innerBlock; size = stream.CeilDiv(size, innerBlock) {
			s = b.fold(op, s, name, innerBlock, false)
		}
		s = b.fold(op, s, name, size, !b.Keep)
	}
	return s
}

// running returns the totals so far along the outermost dimension. Those of a column have no other.
func (b *builder) running(op Op, s graph.Stream, weight int, column bool) graph.Stream {
	block := max(b.stride/weight, 1)
	if frameSamples(s.Type()) == weight {
		block = max(block, leastBlock)
	}
	// A few frames need no padding, and their one block is its own total.
	outer := s.Type().Outer()
	if outer.Size <= min(block, leastBlock) && len(s.Type().Dims) > 1 && !column {
		return b.fold(op, s, outer.Name, outer.Size, false)
	}
	parts := b.fold(op, s, outer.Name, block, column)
	if b.err != nil {
		return s
	}
	var before graph.Stream
	if before, b.err = s.Graph().Feedback(parts); b.err != nil {
		return s
	}
	running := b.call(RunningTask, task.Args{"op": task.Text(string(op))}, parts, before)
	if b.err == nil {
		b.err = s.Graph().Close(before, running)
	}
	return running
}

// mean divides the sum by the count. Where that is not known yet, it counts.
func (b *builder) mean(in graph.Stream) graph.Stream {
	t, known := in.Type(), 1
	for _, name := range b.Dims {
		if size := t.Dims[t.Dim(name)].Size; size != stream.Open {
			known *= size
		}
	}
	sum, count := b.compute("f64", expr.Of(b.reduce(Sum, in, frameSamples(t)))), expr.Float(float64(known))
	if outer := t.Outer(); outer.Size == stream.Open && slices.Contains(b.Dims, outer.Name) {
		// The count takes a dimension of the sum, so that dividing adds none.
		frames := b.running(Sum, b.call(OnesTask, nil, in), frameSamples(t), false)
		frames = b.call(LastTask, task.Args{"dim": task.Text(sum.Stream.Type().Outer().Name)}, frames)
		count = b.compute("mul", b.compute("f64", expr.Of(frames)), count)
	}
	return b.compute("div", sum, count).Stream
}

func (b *builder) compute(op string, operands ...expr.Operand) expr.Operand {
	if b.err != nil {
		return operands[0]
	}
	var s graph.Stream
	s, b.err = expr.Apply(operands[0].Stream.Graph(), b.tasks[expr.TaskName], op, operands...)
	return expr.Of(s)
}
