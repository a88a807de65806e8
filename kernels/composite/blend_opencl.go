package composite

import (
	_ "embed"
	"fmt"
	"strconv"

	"github.com/accelnode/accelnode/host/stream"
	"github.com/accelnode/accelnode/host/task"
	"github.com/accelnode/accelnode/kernels/internal/chunk"
)

//go:embed blend.cl
var source string

// The scene goes into constant memory, of which a device has at least 64 KiB.
const (
	maxConstant        = 60 << 10
	layerSize, keySize = 48, 16
)

const tables = `typedef struct {
    long start, stop;
    int samples, alpha, moves, width, height, first, keys;
} layer;
constant layer layers[] = {%s};
constant int4 keys[] = {%s};
`

var openCL = task.Variant{Name: "opencl", Kind: task.OpenCL, Prepare: func(c *task.Call) (task.Kernel, error) {
	s := sceneOf(c)
	var layers, keys []byte
	first := 0
	for _, l := range s.Layers {
		size := c.In[l.Samples].Sizes()
		layers = fmt.Appendf(layers, "{%d, %d, %d, %d, %d, %d, %d, %d, %d},\n",
			l.Start, min(l.Stop, stream.Open), l.Samples, l.Alpha, l.Moves, size[0], size[1], first, len(l.Path))
		for _, k := range l.Path {
			keys = fmt.Appendf(keys, "(int4)(%d, %d, %d, 0),\n", k[0], k[1], k[2])
		}
		first += len(l.Path)
	}
	if len(s.Layers)*layerSize+first*keySize > maxConstant {
		return task.Kernel{}, fmt.Errorf("%d layers with %d positions in all do not fit a device's constant memory", len(s.Layers), first)
	}
	p := c.Program("blend.cl", fmt.Sprintf(tables, layers, keys)+chunk.Named("blend.cl", source), "blend",
		task.Tuning{Group: [2]int{16, 8}, PerItem: [2]int{16, 1}}, task.Tuning{Group: [2]int{32, 4}, PerItem: [2]int{8, 1}})
	bit := map[bool]string{false: "0", true: "1"}
	// These and the tables stand for the parameter.
	p.Defines = task.Defines{"LAYERS": strconv.Itoa(len(s.Layers)), "COVERAGE": bit[s.Coverage], "STRAIGHTEN": bit[s.Straighten]}
	return task.Kernel{Program: p}, nil
}}
