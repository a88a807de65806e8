package median

import (
	"errors"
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
	kind := slices.IndexFunc([]stream.Elem{stream.U8, stream.U16, stream.I16, stream.F32}, func(lane stream.Elem) bool {
		return lane.Kind == e.Kind && lane.Bits == e.Bits
	})
	switch {
	case kind >= 0 && networks(n) != nil:
		run := networks(n)[kind]
		return rows(c, 0, func(out, in []byte, offsets []int64, _ []byte) { run(&out[0], &in[0], &offsets[0], len(out)) }), nil
	case kind == 0 && e.Lanes == 1 && n > 64:
		return columns(c), nil
	case e.Bits == 64:
		return task.Kernel{}, errors.New("it takes lanes of up to 32 bits")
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

// search returns the kernel that finds each median a bit at a time.
func search(c *task.Call) task.Kernel {
	e, n := c.In[0].Elem, samples(c)
	run, lanes := search32, uint32(1)
	switch e.Bits {
	case 8:
		run, lanes = search8, 0x01010101
	case 16:
		run, lanes = search16, 0x00010001
	}
	always, negative := flips(e)
	bits, least := depth(e), lanes<<(e.Bits-1)
	return rows(c, step*n, func(out, in []byte, offsets []int64, keys []byte) {
		run(&out[0], &in[0], &offsets[0], len(out), &keys[0], n, bits,
			uint32(n/2)*lanes, uint32(always)*lanes^least, least, lanes<<(bits-1), uint32(negative))
	})
}
