package native

import (
	"maps"
	"slices"
	"structs"

	"github.com/accelnode/accelnode/host/stream"
	"github.com/accelnode/accelnode/host/task"
)

// This file mirrors host/pack/abi/accelnode.h, where int64_t is Go's int.

const maxRank = 8

type cAxis struct {
	_                                       structs.HostLayout
	origin, extent, step, block, per, order int
}

type cView struct {
	_                       structs.HostLayout
	data                    *byte
	rank, kind, bits, lanes int
	max                     uint64
	box                     cBox
	stride                  [maxRank]int
	axis                    [maxRank]cAxis
}

type cBox struct {
	_       structs.HostLayout
	lo, len [maxRank]int
}

type cArg struct {
	_      structs.HostLayout
	name   *byte
	whole  int
	number float64
	text   *byte
}

type cTile struct {
	_                     structs.HostLayout
	rank                  int
	box                   cBox
	inputs, outputs, args int
	in, out               *cView
	arg                   *cArg
	scratch               *byte
}

func boxOf(box stream.Box) (b cBox) {
	for d := range b.len {
		b.len[d] = 1
	}
	for d, s := range box {
		b.lo[d], b.len[d] = s.Lo, s.Len()
	}
	return b
}

// viewOf returns the part of a view that is the same for every tile.
func viewOf(a task.Access) cView {
	v := cView{rank: len(a.Axes), kind: int(a.Elem.Kind[0]), bits: a.Elem.Bits, lanes: a.Elem.Lanes, max: a.Elem.Max}
	for d := range v.axis {
		v.axis[d] = cAxis{extent: 1, step: 1, per: 1}
	}
	for d, x := range a.Axes {
		v.axis[d] = cAxis{origin: x.Origin, extent: x.Extent, step: x.Step, block: x.Block.Num, per: x.Block.Den, order: x.Order}
	}
	return v
}

func (c *cView) point(v stream.View) {
	c.data, c.box = &v.Data[0], boxOf(v.Box)
	copy(c.stride[:], v.Stride)
}

func argsOf(args task.Args) (list []cArg) {
	text := func(s string) *byte { return &append([]byte(s), 0)[0] }
	for _, name := range slices.Sorted(maps.Keys(args)) {
		v := args[name]
		if v.Kind == task.IntKind {
			v.Float = float64(v.Int)
		}
		list = append(list, cArg{name: text(name), whole: v.Int, number: v.Float, text: text(v.Text)})
	}
	return list
}
