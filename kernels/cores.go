package kernels

import (
	"github.com/accelnode/accelnode/host/stream"
	"github.com/accelnode/accelnode/host/task"
	"github.com/accelnode/accelnode/kernels/convolve"
	"github.com/accelnode/accelnode/kernels/motion"
	"github.com/accelnode/accelnode/kernels/quantize"
)

// CoreCalls returns a typical call for each built-in FPGA core.
func CoreCalls() []*task.Call {
	call := func(t *task.Task, in ...stream.Type) *task.Call {
		c, err := t.Call(nil, in...)
		if err != nil {
			panic(err) // the types are fixed
		}
		return c
	}
	video := stream.Array(stream.U8, 1920, 1080, 2)
	return []*task.Call{
		call(motion.Search, video, video),
		call(convolve.Task, stream.Array(stream.U8, 1920, 1080), stream.Array(stream.I8, 5, 5)),
		call(quantize.Nearest, stream.Array(stream.U8, 16, 100000), stream.Array(stream.U8, 16, 256)),
	}
}
