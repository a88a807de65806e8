package median

import (
	"math"
	"slices"

	"golang.org/x/sys/cpu"

	"github.com/accelnode/accelnode/host/stream"
	"github.com/accelnode/accelnode/host/task"
	"github.com/accelnode/accelnode/kernels/internal/picture"
)

func init() {
	if cpu.X86.HasAVX2 {
		Task.Variants = append(Task.Variants, task.Variant{Name: "avx2", Kind: task.CPU, Prepare: avx2})
	}
}

// step is the bytes of a row that a search computes at once.
const step = 128

// avx2 picks the method that is quickest for the window.
func avx2(c *task.Call) (task.Kernel, error) {
	e, n, side := c.In[0].Elem, samples(c), c.Reads[0].Axes[0].Extent
	kind := slices.IndexFunc([]stream.Elem{stream.U8, stream.U16, stream.I16, stream.U32, stream.U64}, func(lane stream.Elem) bool {
		return lane.Bits == e.Bits && (lane.Kind == e.Kind || e.Bits >= 32)
	})
	switch {
	case kind >= 0 && kind < len(networks(n)):
		run, flips := networks(n)[kind], vectorFlips(e)
		return rows(c, 0, func(out, in []byte, offsets []int64, _ []byte) { run(&out[0], &in[0], &offsets[0], len(out), flips) }), nil
	case e.Kind == stream.Unsigned && e.Lanes == 1 && e.Bits <= 16 && depth(e) <= 12 && n > 64*e.Size():
		return columns(c), nil
	case e.Bits == 8 && n > 255, e.Bits == 16 && e.Lanes == 1 && side*depth(e) > 400:
		return slide(c)
	default:
		return search(c), nil
	}
}

// rows returns a kernel that has compute fill each row, with some bytes to work in.
func rows(c *task.Call, work int, compute func(out, in []byte, offsets []int64, work []byte)) task.Kernel {
	size := step + work + 8*samples(c)
	return task.Kernel{Scratch: size, Run: func(t *task.Tile) error {
		offsets := window(stream.Lanes[int64](t.Scratch[step+work:size]), c, t.In[0])
		picture.EachRow(t, t.Scratch[:step], func(out, in []byte) { compute(out, in, offsets, t.Scratch[step:]) })
		return nil
	}}
}

// everyLane returns 64 bits that have 1 in each lane.
func everyLane(e stream.Elem) uint64 { return math.MaxUint64 / (1<<e.Bits - 1) }

// vectorFlips is flips for signed keys, in whole vectors.
func vectorFlips(e stream.Elem) *[2][4]uint64 {
	always, negative := flips(e)
	a, b := (always^1<<(e.Bits-1))*everyLane(e), negative*everyLane(e)
	return &[2][4]uint64{{a, a, a, a}, {b, b, b, b}}
}

// search returns the kernel that finds each median a bit at a time.
func search(c *task.Call) task.Kernel {
	e, n := c.In[0].Elem, samples(c)
	run, lanes, flips, bits := search8, everyLane(e), vectorFlips(e), depth(e)
	switch e.Bits {
	case 16:
		run = search16
	case 32:
		run = search32
	case 64:
		run = search64
	}
	return rows(c, step*n, func(out, in []byte, offsets []int64, keys []byte) {
		run(&out[0], &in[0], &offsets[0], len(out), flips, &keys[0], n, bits, uint64(n/2)*lanes, lanes<<(e.Bits-1), lanes<<(bits-1))
	})
}
