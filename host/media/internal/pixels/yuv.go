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
	row := func(offset, span, r, g, b float64) (w [4]int64) {
		for i, x := range []float64{r * span * unit / full, g * span * unit / full, b * span * unit / full, offset*unit + 0.5} {
			w[i] = int64(math.Round(x * (1 << fraction)))
		}
		return w
	}
	kr, kb := stream.BT601.Red, stream.BT601.Blue
	kg := 1 - kr - kb
	matrix := [3][4]int64{row(16, 219, kr, kg, kb), row(128, 112/(1-kb), -kr, -kg, 1-kb), row(128, 112/(1-kr), 1-kr, -kg, -kb)}
	weigh := weighRow[uint8]
	if p.Depth > 8 {
		weigh = weighRow[uint16]
	}
	return byRow(p, l, func(dst, src [][]byte) {
		for i, weights := range matrix {
			weigh(dst[i], src, weights)
		}
		if len(src) > len(matrix) {
			copy(dst[3], src[3])
		}
	})
}

func weighRow[T uint8 | uint16](dst []byte, rgb [][]byte, w [4]int64) {
	r := stream.Lanes[T](rgb[0])
	out, g, b := stream.Lanes[T](dst)[:len(r)], stream.Lanes[T](rgb[1])[:len(r)], stream.Lanes[T](rgb[2])[:len(r)]
	for x := range r {
		out[x] = T((w[0]*int64(r[x]) + w[1]*int64(g[x]) + w[2]*int64(b[x]) + w[3]) >> fraction)
	}
}
