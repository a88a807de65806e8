package fpga

import (
	"slices"

	"github.com/accelnode/accelnode/drivers"
	"github.com/accelnode/accelnode/drivers/fpga/board"
	"github.com/accelnode/accelnode/host/stream"
)

// A lane is one channel of a board. It reuses its slices, so a batch allocates nothing.
type lane struct {
	client  *board.Client
	counted drivers.Counters // since the client was opened
	memory  [3][]byte

	ports []port
	// staged is a ring for the pieces that cross an edge. It is longer than all
	// that can be unanswered, so no piece changes on its way.
	staged  []byte
	staging ring
	stride  []int
	part    stream.Box
	slider
}

// A port is an operand of a Run.
type port struct {
	stream.View
	// makers are the operations that would gather an input's window. They are put
	// off, and applied only to the pieces that no stored cell holds as they are.
	makers []*drivers.Op
	box    stream.Box // the piece that is being moved
}

func (l *lane) view(o *drivers.Operand) stream.View {
	return stream.View{Data: l.memory[o.Memory][o.Offset:], Box: o.Box, Stride: o.Stride}
}

func source(op *drivers.Op) *drivers.Operand { return &op.Operands[len(op.Operands)-1] }

func (l *lane) move(op *drivers.Op) { op.Move(l.view(&op.Operands[0]), l.view(source(op))) }

// bind sets the ports of a Run, and does or puts off the operations before it.
func (l *lane) bind(before []drivers.Op, run *drivers.Op) {
	l.ports = resize(l.ports, len(run.Operands))
	for i := range l.ports {
		p := &l.ports[i]
		p.View, p.makers, p.box = l.view(&run.Operands[i]), p.makers[:0], resize(p.box, len(run.Operands[i].Box))
	}
	for i := range before {
		op := &before[i]
		if in := slices.IndexFunc(run.Operands[:run.Inputs], func(o drivers.Operand) bool { return within(&op.Operands[0], &o) }); in >= 0 {
			l.ports[in].makers = append(l.ports[in].makers, op)
		} else {
			l.move(op)
		}
	}
}

// within reports whether part is a box of a window in scratch.
func within(part, window *drivers.Operand) bool {
	return part.Memory == drivers.Scratch && window.Memory == drivers.Scratch && slices.Equal(part.Stride, window.Stride) &&
		window.Box.Contains(part.Box) && part.Offset-window.Offset == distance(window.Box, part.Box, window.Stride)
}

// distance returns the bytes from the first element of one box to that of another.
func distance(from, to stream.Box, stride []int) (n int) {
	for d, s := range to {
		n += (s.Lo - from[d].Lo) * stride[d]
	}
	return n
}

// piece returns the contents of an input's box.
func (l *lane) piece(p *port) stream.View {
	if len(p.makers) == 0 {
		return p.Sub(p.box)
	}
	for _, op := range p.makers {
		if op.Kind != drivers.Fill && source(op).Box.Contains(p.box) {
			return l.view(source(op)).Sub(p.box)
		}
	}
	l.stride, l.staging.end = resize(l.stride, len(p.box)), len(l.staged)
	size := stream.Pack(l.stride, p.box, p.Stride[0])
	v := stream.View{Data: l.staged[l.staging.take(size):], Box: p.box, Stride: l.stride}
	for _, op := range p.makers {
		l.part = append(l.part[:0], p.box...)
		if l.part.Clip(op.Operands[0].Box); !l.part.Empty() {
			op.Move(v.Sub(l.part), l.view(source(op)))
		}
	}
	return v
}

// transfer moves a view to or from board memory, where it has no gaps. It
// returns the address after it.
func (l *lane) transfer(v stream.View, addr int, write bool) int {
	rows, inner := board.Rows{Len: v.Box[0].Len() * v.Stride[0], Count: 1}, 1
	for ; inner < len(v.Box); inner++ {
		n, stride := v.Box[inner].Len(), v.Stride[inner]
		if rows.Count == 1 {
			rows.Stride = stride
		} else if n > 1 && stride != rows.Count*rows.Stride {
			break
		}
		rows.Count *= n
	}
	for i := range v.Box[inner:].Volume() {
		offset := 0
		for d := inner; d < len(v.Box); d++ {
			offset, i = offset+i%v.Box[d].Len()*v.Stride[d], i/v.Box[d].Len()
		}
		if rows.Data = v.Data[offset:]; write {
			l.client.Write(addr, rows)
		} else {
			l.client.Read(addr, rows)
		}
		addr += rows.Len * rows.Count
	}
	return addr
}

// wipe clears all that earlier jobs left in the channel's memory, and counts none of that.
func (l *lane) wipe() error {
	l.client.Write(0, board.Bytes(make([]byte, l.client.Identity().Memory)))
	return l.finish(&drivers.Counters{})
}

// finish waits for the last results, and adds what the board has counted meanwhile.
func (l *lane) finish(sum *drivers.Counters) error {
	c, err := l.client.Counters()
	if err != nil {
		return err
	}
	was := l.counted
	l.counted = drivers.Counters{
		Cycles: c.Cycles, Busy: c.Busy, Starts: c.Starts, BytesIn: c.BytesIn, BytesOut: c.BytesOut,
		BadFrames: c.BadFrames, Resyncs: uint64(l.client.Resyncs()),
	}
	sum.Add(drivers.Counters{
		Cycles: c.Cycles - was.Cycles, Busy: c.Busy - was.Busy, Starts: c.Starts - was.Starts,
		BytesIn: c.BytesIn - was.BytesIn, BytesOut: c.BytesOut - was.BytesOut,
		BadFrames: c.BadFrames - was.BadFrames, Resyncs: l.counted.Resyncs - was.Resyncs,
	})
	return nil
}

// A ring hands out addresses from start to end, and then from start again.
type ring struct{ start, end, next int }

func (r *ring) take(n int) int {
	if r.next+n > r.end {
		r.next = r.start
	}
	r.next += n
	return r.next - n
}

func resize[T any](s []T, n int) []T { return slices.Grow(s[:0], n)[:n] }
