package warp_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/accelnode/accelnode/drivers/conform/conformtest"
	"github.com/accelnode/accelnode/host/stream"
	"github.com/accelnode/accelnode/host/task"
	"github.com/accelnode/accelnode/kernels/warp"
)

// warpRow returns the first row of a plane whose rows are alike, warped by a dx for each column of blocks.
func warpRow(t *testing.T, f format, sample func(x int) uint16, dx func(col int) int16) []uint16 {
	c := f.warp(t)
	plane, field := conformtest.View[uint16](c.In[0]), conformtest.View[int16](c.In[1])
	for i := range c.In[0].Box().Volume() {
		stream.Lanes[uint16](plane.Data)[i] = sample(i % c.In[0].Dims[0].Size)
	}
	for i := range c.In[1].Box().Volume() {
		stream.Lanes[int16](field.Data)[2*i] = dx(i % c.In[1].Dims[0].Size)
	}
	out, err := conformtest.Apply(c, plane, field)
	if err != nil {
		t.Fatal(err)
	}
	return stream.Row[uint16](out[0], 0, 0, 0)
}

func TestKnownAnswers(t *testing.T) {
	luma, chroma := format{16, 1, 1, 8, 64}, format{16, 2, 2, 8, 64}
	ramp := func(x int) uint16 { return uint16(1000 + 64*x) }
	all := func(dx int16) func(int) int16 { return func(int) int16 { return dx } }
	for name, c := range map[string]struct{ got, want []uint16 }{
		"whole pixels, past the edge": {warpRow(t, luma, ramp, all(-8)), []uint16{1000, 1000, 1000, 1064, 1128}},
		"half a pixel":                {warpRow(t, luma, ramp, all(2))[4:], []uint16{1288, 1352}},
		"half a chroma sample":        {warpRow(t, chroma, ramp, all(4))[4:], []uint16{1288, 1352}},
		// From the centre of a still block to that of one that moves a pixel, the move grows evenly.
		"overlap": {warpRow(t, luma, ramp, func(col int) int16 { return int16(4 * col) })[3:], []uint16{1192, 1260, 1332, 1404}},
		"overshoot is limited": {
			warpRow(t, format{10, 1, 1, 8, 64}, func(x int) uint16 { return uint16(min(x/4, 1) * 1023) }, all(2))[2:], []uint16{0, 512, 1023},
		},
	} {
		if got := c.got[:len(c.want)]; !slices.Equal(got, c.want) {
			t.Errorf("%s gives %v, want %v", name, got, c.want)
		}
	}
}

func TestRefusals(t *testing.T) {
	plane, field := formats[0].types()
	_, other := formats[1].types()
	share := field.WithElem(stream.U16.WithMax(256))
	for _, c := range []struct {
		of     *task.Task
		in     []stream.Type
		phrase string
	}{
		{warp.Task, []stream.Type{plane, plane}, "vectors of track"},
		{warp.Task, []stream.Type{plane, other}, "video of this size"},
		{warp.Between, []stream.Type{plane, plane, field, share}, "the same take and give"},
	} {
		if _, err := c.of.Call(nil, c.in...); err == nil || !strings.Contains(err.Error(), c.phrase) {
			t.Errorf("%s of %v gives %v, want an error that says %q", c.of.Name, c.in, err, c.phrase)
		}
	}
}
