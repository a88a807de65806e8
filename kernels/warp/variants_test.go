package warp_test

import (
	"testing"

	"github.com/accelnode/accelnode/drivers/conform"
	"github.com/accelnode/accelnode/drivers/conform/conformtest"
	"github.com/accelnode/accelnode/drivers/cpu"
	"github.com/accelnode/accelnode/host/stream"
	"github.com/accelnode/accelnode/host/task"
	"github.com/accelnode/accelnode/kernels/internal/picture"
	"github.com/accelnode/accelnode/kernels/warp"
)

type format struct{ depth, scaleX, scaleY, block, quarters int }

func (f format) types() (plane, field stream.Type) {
	plane = stream.Array(stream.Sample(f.depth), 101, 59, 3)
	plane.Dims[0].Scale, plane.Dims[1].Scale = f.scaleX, f.scaleY
	return plane, picture.Field(plane, picture.Vector.WithMax(uint64(f.quarters)), f.block)
}

func (f format) warp(t testing.TB) *task.Call {
	plane, field := f.types()
	return conformtest.Call(t, warp.Task, nil, plane, field)
}

func (f format) between(t testing.TB, take, give int) *task.Call {
	plane, field := f.types()
	field = picture.Timing{Num: take, Den: give}.Retimed(field)
	args := task.Args{"take": task.Int(take), "give": task.Int(give)}
	return conformtest.Call(t, warp.Between, args, plane, plane, field, field.WithElem(stream.U16.WithMax(picture.Whole)))
}

var formats = []format{{8, 1, 1, 16, 37}, {8, 2, 2, 8, 64}, {8, 4, 1, 8, 15}, {10, 2, 1, 16, 21}, {16, 1, 1, 16, 8}, {16, 4, 4, 8, 0}}

func TestVariants(t *testing.T) {
	for _, f := range formats {
		conformtest.Check(t, cpu.Device(1), conform.Options{Samples: 1 << 16}, f.warp(t), f.between(t, 2, 7))
	}
}
