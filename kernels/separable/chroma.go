package separable

import (
	"fmt"

	"github.com/accelnode/accelnode/host/stream"
	"github.com/accelnode/accelnode/host/task"
	"github.com/accelnode/accelnode/kernels/internal/picture"
)

// Chroma is resample_chroma.
var Chroma = declare(task.Task{
	Name: "resample_chroma",
	Doc: `Give a plane another subsampling, or another siting.

It interpolates as scale's "bilinear" does, and the picture keeps its size.
Scripts call to_rgb and to_yuv, which make this call.`,
	In:  []task.Port{{Name: "in", Doc: "A plane, over x, y and any more dimensions."}},
	Out: []task.Port{{Name: "out", Doc: "The plane, with the new subsampling."}},
	Params: []task.Param{
		{Name: "size", Default: task.Text(""), Doc: `The picture's size in luma pixels, "WxH", if the plane's last samples cover fewer than the others.`},
		{Name: "across", Default: task.Int(2), Min: 1, Max: 4, Doc: "The pixels that a new sample covers along x."},
		{Name: "down", Default: task.Int(2), Min: 1, Max: 4, Doc: "The same along y."},
		{Name: "siting", Default: picture.Sitings[0], Choices: picture.Sitings, Doc: "Where an old sample lies among the pixels that it covers."},
		{Name: "new_siting", Default: picture.Sitings[0], Choices: picture.Sitings, Doc: "Where a new sample lies."},
	},
	Bind: bindChroma,
})

func bindChroma(c *task.Call) error {
	f, err := newFilter(c)
	if err != nil {
		return err
	}
	in, out := c.In[0], c.In[0].WithElem(f.out)
	if len(in.Dims) < 2 || max(in.Dims[0].Size, in.Dims[1].Size) > maxSize {
		return c.Refuse(0, "a plane of known width and height", "pass a plane of a video")
	}
	size, ok := []int{in.Dims[0].Size * in.Dims[0].Scale, in.Dims[1].Size * in.Dims[1].Scale}, true
	if c.Text("size") != "" {
		size, ok = parseSize(c.Text("size"), 2)
	}
	for d, to := range []int{c.Int("across"), c.Int("down")} {
		from := in.Dims[d].Scale
		if !ok || stream.CeilDiv(size[d], from) != in.Dims[d].Size {
			return badParam(c, "size", fmt.Sprint("the size of the picture that has the plane ", in))
		}
		out.Dims[d].Size, out.Dims[d].Scale = stream.CeilDiv(size[d], to), to
		if shift := picture.Sited(c.Text("new_siting"), d, to) - picture.Sited(c.Text("siting"), d, from); shift != 0 || from != to {
			radius, weight := method("bilinear", float64(to)/float64(from))
			f.passes[d] = newPass(to, from, shift/float64(from), radius, weight)
		}
	}
	return f.bind(c, out, stream.Edge{Rule: stream.Clamp}, "size")
}
