package separable

import (
	"fmt"
	"math"
	"math/big"
	"slices"
	"strconv"
	"strings"

	"github.com/accelnode/accelnode/host/stream"
	"github.com/accelnode/accelnode/host/task"
	"github.com/accelnode/accelnode/kernels/internal/floats"
	"github.com/accelnode/accelnode/kernels/internal/picture"
)

const (
	maxSize     = 1 << 30
	defaultSize = "1280x720"
)

// Scale is scale.
var Scale = declare(task.Task{
	Name: "scale",
	Doc: `Resample a picture or an array to another size.

The outer edges of the samples stay in place. When shrinking, the weights are
stretched by the ratio, so that nothing aliases. An axis that keeps its size is
left alone. A script that passes a whole video need not give source, siting or
fields, and the result's pixel aspect ratio keeps the picture's shape.`,
	In:  samplesIn,
	Out: []task.Port{{Name: "out", Doc: "A stream of the new size. That of a subsampled plane is rounded up."}},
	Params: []task.Param{
		{
			Name: "size", Default: task.Text(defaultSize), OrNumber: true,
			Doc: `The new size in luma pixels: "WxH", or one for each axis in NumPy's order, such as "50,256,256".`,
		},
		{
			Name: "method", Default: task.Text("lanczos"),
			Doc:     "Lanczos has three lobes, bicubic is Catmull-Rom, and area is the mean of what a new sample covers.",
			Choices: []task.Value{task.Text("lanczos"), task.Text("bicubic"), task.Text("bilinear"), task.Text("area")},
		},
		{Name: "source", Default: task.Text(""), Doc: "The old size in luma pixels, which a subsampled plane knows only when it is even."},
		{Name: "siting", Default: picture.Sitings[0], Choices: picture.Sitings, Doc: "Where a subsampled sample lies among the pixels that it covers."},
		{Name: "fields", Default: task.Int(1), Min: 1, Max: 2, Doc: "2 scales the even and the odd rows apart, for interlaced video."},
		picture.EdgeParam,
	},
	Bind:  bindScale,
	Adapt: adaptScale,
})

func bindScale(c *task.Call) error {
	f, err := newFilter(c)
	if err != nil {
		return err
	}
	in, out := c.In[0], c.In[0].WithElem(f.out)
	sizes, ok := parseSize(c.Text("size"), len(in.Dims))
	if !ok {
		return badParam(c, "size", fmt.Sprintf("WxH or a size for each of the %d axes, in whole numbers from 1 to %d", len(in.Dims), maxSize))
	}
	source, _ := parseSize(c.Text("source"), len(in.Dims))
	if source == nil && c.Text("source") != "" {
		return badParam(c, "source", "a size such as 1920x1080")
	}
	cosited := map[string]int{"left": 1, "topleft": 2}[c.Text("siting")]
	for d, to := range sizes {
		dim := in.Dims[d]
		if dim.Size > maxSize {
			return c.Refuse(0, fmt.Sprintf("axes of a known size up to %d", maxSize), "give the size as WxH, or the input as a file")
		}
		from := dim.Size * dim.Scale
		if d < len(source) {
			from = source[d]
		}
		if stream.CeilDiv(from, dim.Scale) != dim.Size {
			return badParam(c, "source", fmt.Sprint("the size of the picture that has the plane ", in))
		}
		if out.Dims[d].Size = stream.CeilDiv(to, dim.Scale); from == to {
			continue
		}
		// A sample lies this far into the stretch that it stands for.
		offset := 0.5
		if d < cosited {
			offset /= float64(dim.Scale)
		}
		ratio := float64(from) / float64(to)
		radius, weight := method(c.Text("method"), ratio)
		build := newPass
		if d == 1 && c.Int("fields") == 2 {
			build = fieldPass
		}
		f.passes[d] = build(from, to, float64(offset*(ratio-1)), radius, weight)
	}
	return f.bind(c, out, picture.Edge(c), "size")
}

// parseSize returns the first sizes of a stream, innermost first.
func parseSize(text string, rank int) (sizes []int, ok bool) {
	list, ok := numbers(strings.ToLower(text), "x", 1, maxSize)
	if ok = ok && len(list) == 2 && rank >= 2; !ok {
		list, ok = numbers(text, ",", 1, maxSize)
		slices.Reverse(list)
		ok = ok && len(list) == rank
	}
	for _, x := range list {
		sizes, ok = append(sizes, int(x)), ok && x == math.Trunc(x)
	}
	if !ok {
		return nil, false
	}
	return sizes, true
}

// method returns the weights for making one sample of every ratio, and their radius.
func method(name string, ratio float64) (float64, func(float64) float64) {
	stretch := max(ratio, 1)
	switch name {
	case "lanczos":
		return 3 * stretch, func(x float64) float64 { return floats.Sinc(x/stretch) * floats.Sinc(x/stretch/3) }
	case "bicubic":
		return 2 * stretch, func(x float64) float64 {
			if x /= stretch; x < 1 {
				return floats.Polynomial(x, 1, 0, -2.5, 1.5)
			}
			return floats.Polynomial(x, 2, -4, 2.5, -0.5)
		}
	case "bilinear":
		return stretch, func(x float64) float64 { return stretch - x }
	default:
		return (ratio + 1) / 2, func(x float64) float64 { return min((ratio+1)/2-x, ratio, 1) }
	}
}

// adaptScale takes the source, siting and fields from a video, and corrects its A tag.
func adaptScale(args task.Args, video stream.Layout) []string {
	luma := video.Members[0].Type
	if video.Members[0].Name == stream.Data {
		return video.Tags
	}
	width, height := luma.Dims[0].Size, luma.Dims[1].Size
	supply(args, "source", task.Text(fmt.Sprintf("%dx%d", width, height)))
	supply(args, "siting", task.Text(video.Siting()))
	if order, _ := video.Tag("I"); order == "t" || order == "b" || order == "m" {
		supply(args, "fields", task.Int(2))
	}

	supply(args, "size", task.Text(defaultSize))
	size, sized := parseSize(args["size"].Text, len(luma.Dims))
	tag, _ := video.Tag("A")
	pixel, known := numbers(tag, ":", 1, math.MaxInt32)
	if !sized || !known || len(pixel) != 2 {
		return video.Tags
	}
	aspect := big.NewRat(int64(pixel[0]), int64(pixel[1]))
	aspect.Mul(aspect, big.NewRat(int64(width*size[1]), int64(height*size[0])))
	// Readers hold each part in 32 bits.
	excess := uint(max(aspect.Num().BitLen(), aspect.Denom().BitLen(), 31) - 31)
	part := func(n *big.Int) string { return strconv.FormatInt(max(new(big.Int).Rsh(n, excess).Int64(), 1), 10) }
	return withTag(video, "A", part(aspect.Num())+":"+part(aspect.Denom()))
}
