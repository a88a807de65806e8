package track_test

import (
	"testing"

	"github.com/accelnode/accelnode/drivers/conform"
	"github.com/accelnode/accelnode/drivers/conform/conformtest"
	"github.com/accelnode/accelnode/drivers/cpu"
	"github.com/accelnode/accelnode/host/stream"
	"github.com/accelnode/accelnode/host/task"
	"github.com/accelnode/accelnode/kernels/internal/picture"
	"github.com/accelnode/accelnode/kernels/track"
)

var plane = stream.Array(stream.U8, 203, 117, 5)

func refine(t testing.TB, block, guideBlock, search, gain, precision int) *task.Call {
	args := task.Args{"block": task.Int(block), "search": task.Int(search), "gain": task.Int(gain), "precision": task.Int(precision)}
	return conformtest.Call(t, track.Refine, args, plane, plane, picture.Field(plane, picture.Vector.WithMax(40), guideBlock))
}

func between(t testing.TB, block, fieldBlock, quarters, gain, take, give int) *task.Call {
	searched := stream.Array(stream.U8, stream.CeilDiv(203, gain), stream.CeilDiv(117, gain), 5)
	field := picture.Field(searched, picture.Vector.WithMax(uint64(quarters)), fieldBlock)
	cost, cut := field.WithElem(track.Cost), stream.Array(stream.U8.WithMax(1), 1, 1, 5)
	args := task.Args{"block": task.Int(block), "gain": task.Int(gain), "take": task.Int(take), "give": task.Int(give)}
	return conformtest.Call(t, track.Between, args, plane, plane, field, field, cost, cost, cut)
}

func TestVariants(t *testing.T) {
	conformtest.Check(t, cpu.Device(1), conform.Options{Samples: 1 << 17},
		refine(t, 16, 16, 20, 2, 4), refine(t, 8, 16, 7, 8, 2), refine(t, 16, 32, 0, 1, 1),
		between(t, 16, 16, 50, 1, 1, 7), between(t, 8, 16, 31, 2, 400, 1001), between(t, 16, 8, 8, 2, 5, 3),
	)
}
