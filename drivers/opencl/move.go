package opencl

import (
	_ "embed" // for the kernel

	"github.com/accelnode/accelnode/drivers"
	"github.com/accelnode/accelnode/host/stream"
	"github.com/accelnode/accelnode/host/task"
)

//go:embed move.cl
var moverSource string

// The mover's extra longs are the mode, the stream's size along three
// dimensions, and eight bytes of the fill value.
const moverLongs = 5

// The mover's modes are the edge rules, under which it gathers, and these.
const (
	fillOutside = int(stream.Constant) + 1 + iota
	fillAll
)

// bytesProgram returns a program that reads and writes bytes in three dimensions.
func bytesProgram(file, source, entry string) *task.Program {
	port := []task.Access{{Elem: stream.U8, Axes: stream.Pointwise(3).Axes}}
	return &task.Program{File: file, Source: source, Entry: entry, Rank: 3, In: port, Out: port}
}

func moverProgram(info drivers.Info) *task.Program {
	p := bytesProgram("move.cl", moverSource, "move")
	p.Tunings = []task.Tuning{{Group: [2]int{32, 4}}, {Group: [2]int{16, 1}}, {Group: [2]int{1, 1}}}
	if info.SharesCores {
		p.Tunings[0] = task.Tuning{Group: [2]int{1, 16}, PerItem: [2]int{256, 1}}
	}
	p.Defines = task.Defines{}
	for name, mode := range map[string]int{
		"CLAMP": int(stream.Clamp), "MIRROR": int(stream.Mirror), "WRAP": int(stream.Wrap),
		"FILL_OUTSIDE": fillOutside, "FILL_ALL": fillAll,
	} {
		p.Defines.SetInt(name, mode)
	}
	return p
}

// move does a Gather, a Fill or a Copy within the device. It takes one launch
// for each position beyond the third dimension.
func (l *lane) move(op *drivers.Op) error {
	dst, src := &op.Operands[0], &op.Operands[len(op.Operands)-1]
	if dst.Box.Empty() || src.Box.Empty() {
		return nil
	}
	mode := int(op.Edge.Rule)
	switch op.Kind {
	case drivers.Copy:
		mode = int(stream.Constant)
	case drivers.Fill:
		mode = fillOutside
	}
	return l.moveAlong(op, len(dst.Box)-1, mode, l.offset(dst), l.offset(src))
}

func (l *lane) moveAlong(op *drivers.Op, d, mode, to, from int) error {
	if d < 3 {
		return l.launchMover(op, mode, to, from)
	}
	dst, src := &op.Operands[0], &op.Operands[len(op.Operands)-1]
	size := along(op.Sizes, d, stream.Open)
	for p := dst.Box[d].Lo; p < dst.Box[d].Hi; p++ {
		q, inner := p, mode
		if mode < fillOutside {
			q = stream.Rule(mode).Fold(p, size)
		} else if p < 0 || p >= size {
			inner = fillAll
		}
		if q < src.Box[d].Lo || q >= src.Box[d].Hi {
			continue
		}
		if err := l.moveAlong(op, d-1, inner, to+(p-dst.Box[d].Lo)*dst.Stride[d], from+(q-src.Box[d].Lo)*src.Stride[d]); err != nil {
			return err
		}
	}
	return nil
}

func (l *lane) launchMover(op *drivers.Op, mode, to, from int) error {
	dst, src := &op.Operands[0], &op.Operands[len(op.Operands)-1]
	// An application is an aligned piece of 16 bytes, and a row may start within one.
	// They count from 0, because Intel's compiler gets INSIDE wrong for negative positions.
	pieces := stream.CeilDiv(dst.Box[0].Len()*dst.Stride[0]+15, 16)
	apps := [3]stream.Span{{Hi: pieces}, {Hi: spanAlong(dst.Box, 1).Len()}, {Hi: spanAlong(dst.Box, 2).Len()}}
	l.beginTile(0, apps[:], 3)
	l.addPort(from, src.Box, src.Stride, 3)
	l.addPort(to, dst.Box, dst.Stride, 3)
	var word uint64
	if op.Kind == drivers.Fill {
		for shift := 0; shift < 64; shift += max(op.Elem.Bits, 8) {
			word |= op.Edge.Value & (1<<op.Elem.Bits - 1) << shift
		}
	}
	l.tile = append(l.tile, mode, along(op.Sizes, 0, 1), along(op.Sizes, 1, 1), along(op.Sizes, 2, 1), int(word))
	return l.launch(l.mover, apps[:])
}
