package pixels

import (
	"math"
	"slices"
	"strings"

	"github.com/accelnode/accelnode/host/media/internal/video"
	"github.com/accelnode/accelnode/host/stream"
)

// fraction is the bits after the point in a weight.
const fraction = 30

// ToYUV turns RGB planes into limited-range 4:4:4 of the same depth, by BT.601.
func ToYUV(p video.Picture) Change {
	f := p.Format
	f.Tags = slices.DeleteFunc(slices.Clone(f.Tags), func(tag string) bool { return strings.HasPrefix(tag, video.RangeTag) })
	f.RGB, f.Tags = false, append(f.Tags, video.RangeTag+"LIMITED")
	l := f.Layout(p.Frames, false)
	l.Members = l.Members[:p.Planes]

	unit, full := float64(int(1)<<(p.Depth-8)), float64(int(1)<<p.Depth-1)
	row := func(offset, span, r, g, b float64) (w [4]float64) {
		for i, x := range []float64{r * span * unit / full, g * span * unit / full, b * span * unit / full, offset*unit + 0.5} {
			w[i] = math.Round(x*(1<<fraction)) / (1 << fraction)
		}
		return w
	}
	kr, kb := stream.BT601.Red, stream.BT601.Blue
	kg := 1 - kr - kb
	matrix := Matrix{row(16, 219, kr, kg, kb), row(128, 112/(1-kb), -kr, -kg, 1-kb), row(128, 112/(1-kr), 1-kr, -kg, -kb)}
	return byRow(p, l, func(dst, src [][]byte) {
		matrix.Apply(dst, src, p.Width, stream.Sample(p.Depth).Size())
		if len(src) > len(matrix) {
			copy(dst[3], src[3])
		}
	})
}
