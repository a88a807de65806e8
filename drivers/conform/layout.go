package conform

import (
	"fmt"
	"math/rand/v2"
	"os"
	"slices"

	"github.com/accelnode/accelnode/drivers"
	"github.com/accelnode/accelnode/host/stream"
	"github.com/accelnode/accelnode/host/task"
)

// Guard is how many bytes are watched on each side of an operand, and after a
// kernel's scratch.
const Guard = stream.Slack

// A trial's memory starts with the bytes that dirty the kernel's scratch, then
// those that guard its end. The operands follow.
const (
	dirtBytes    = 2048
	scratchGuard = dirtBytes
	operandStart = scratchGuard + Guard
)

// A fence is the side on which an input touches a page that cannot be read.
type fence uint8

const (
	noFence    fence = iota
	fenceStart       // its first byte
	fenceEnd         // the end of its slack
)

// A style says how operands are laid out.
type style struct {
	// ragged gives odd offsets, and gaps after rows and frames. Otherwise
	// operands are packed, and start on a cache line.
	ragged bool
	fence  fence
}

// A layout places a tile's inputs, then its outputs, in one run of bytes.
type layout struct {
	operands []drivers.Operand
	ends     []int // just past each operand's last element
	fences   []int // the offsets of pages to protect
	size     int
}

func patterns(c *task.Call) []stream.Pattern { return slices.Concat(c.Reads, c.Writes) }

// boxOf returns the box that p maps apps to.
func boxOf(p stream.Pattern, apps stream.Box) stream.Box {
	return p.Map(make(stream.Box, len(p.Axes)), apps)
}

func roundUp(n, to int) int { return stream.CeilDiv(n, to) * to }

func layOut(r *rand.Rand, c *task.Call, apps stream.Box, s style) layout {
	l := layout{size: operandStart}
	types, page := slices.Concat(c.In, c.Out), os.Getpagesize()
	for i, p := range patterns(c) {
		e, box := types[i].Elem, boxOf(p, apps)
		gap := func() int {
			if !s.ragged {
				return 0
			}
			return (1 + r.IntN(37)) * e.Bits / 8
		}
		o := drivers.Operand{Offset: roundUp(l.size+Guard, 64) + gap(), Box: box, Stride: make([]int, len(box))}
		stride, extent := e.Size(), e.Size()
		for d, span := range box {
			o.Stride[d] = stride
			extent += (span.Len() - 1) * stride
			stride = span.Len()*stride + gap()
		}
		if s.fence != noFence && i < len(c.In) {
			before := roundUp(l.size, page)
			after := roundUp(before+page+extent+stream.Slack, page)
			if o.Offset = before + page; s.fence == fenceEnd {
				o.Offset = after - stream.Slack - extent
			}
			l.fences, l.size = append(l.fences, before, after), after+page
		} else {
			l.size = o.Offset + extent + Guard
		}
		l.operands, l.ends = append(l.operands, o), append(l.ends, o.Offset+extent)
	}
	l.size = roundUp(l.size, 64)
	return l
}

// views returns the operands within a copy of the layout.
func (l *layout) views(memory []byte) []stream.View {
	views := make([]stream.View, len(l.operands))
	for i, o := range l.operands {
		views[i] = stream.View{Data: memory[o.Offset:], Box: o.Box, Stride: o.Stride}
	}
	return views
}

// describe says where a byte that is not part of an output lies.
func (l *layout) describe(c *task.Call, offset int) string {
	if offset >= scratchGuard && offset < operandStart {
		return "past the end of its scratch"
	}
	distance := func(i int) int { return max(l.operands[i].Offset-offset, offset-l.ends[i]+1, 0) }
	near := 0
	for i := range l.operands {
		if distance(i) < distance(near) {
			near = i
		}
	}
	port := portName(c, near)
	switch {
	case offset < l.operands[near].Offset:
		return fmt.Sprintf("%d B before the start of %s", distance(near), port)
	case offset >= l.ends[near]:
		return fmt.Sprintf("%d B past the last byte of %s", distance(near), port)
	case near < len(c.In):
		return "in " + port
	default:
		return "between the rows of " + port
	}
}

func portName(c *task.Call, operand int) string {
	if operand < len(c.In) {
		return fmt.Sprintf("input %q", c.Task.Input(operand).Name)
	}
	return fmt.Sprintf("output %q", c.Task.Out[operand-len(c.In)].Name)
}
