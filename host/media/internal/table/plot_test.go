package table

import (
	"bytes"
	"image/png"
	"math"
	"testing"
)

func TestALongCurveKeepsItsDipInBoundedMemory(t *testing.T) {
	const frames, dip = 20_000, 5_001
	p, columns := &plot{}, []column{{name: "psnr_y", decibels: true}}
	p.start(nil, columns)
	for frame := range frames {
		v := map[int]float64{dip: -30, 7: math.NaN(), 9: math.Inf(1)}[frame]
		p.row(nil, 100+frame, []float64{40 + v})
	}
	if curve := p.curves[0]; len(curve) > mostPoints || curve[dip/p.stretch] != (extent{10, 40}) || p.first != 100 {
		t.Errorf("from frame %d it keeps %d points, with %v at the dip", p.first, len(curve), curve[dip/p.stretch])
	}
	data, err := p.finish(nil, columns)
	if err != nil {
		t.Fatal(err)
	}
	picture, err := png.Decode(bytes.NewReader(data))
	if err != nil {
		t.Fatal(err)
	}
	// Low in the panel, only the dip has colour.
	var marked []int
	for x := range plotWidth {
		if r, _, b, _ := picture.At(x, panelHeight*2/3).RGBA(); r != b {
			marked = append(marked, x)
		}
	}
	if want := left + (plotWidth-left-right)/4; len(marked) == 0 || marked[0] < want-8 || marked[len(marked)-1] > want+8 {
		t.Errorf("the dip is at %v, not near %d", marked, want)
	}
}
