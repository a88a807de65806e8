package table

import (
	"bytes"
	"image"
	"image/color"
	"image/png"
	"math"
	"slices"
	"strings"
)

// The layout of a plot, in pixels.
const (
	plotWidth, panelHeight   = 1100, 340
	left, right, top, bottom = 80, 170, 36, 48
	// mostPoints is how many stretches of frames a curve keeps.
	mostPoints = 2 * plotWidth
)

// An extent is the least and greatest of some values.
type extent struct{ low, high float64 }

func nothing() extent { return extent{math.Inf(1), math.Inf(-1)} }

func (e extent) join(f extent) extent { return extent{min(e.low, f.low), max(e.high, f.high)} }

// A plot is a table as a PNG. Columns whose names start with the same word share
// a panel. A long curve keeps the extent of each stretch, so no dip is lost.
type plot struct {
	first, frames int
	stretch       int // frames
	curves        [][]extent
}

func (p *plot) start(text []byte, columns []column) []byte {
	p.stretch, p.curves = 1, make([][]extent, len(columns))
	return text
}

func (p *plot) row(text []byte, frame int, values []float64) []byte {
	if p.frames == mostPoints*p.stretch {
		p.stretch *= 2
		for c, curve := range p.curves {
			for i := range mostPoints / 2 {
				curve[i] = curve[2*i].join(curve[2*i+1])
			}
			p.curves[c] = curve[:mostPoints/2]
		}
	}
	for c, v := range values {
		if p.frames%p.stretch == 0 {
			p.curves[c] = append(p.curves[c], nothing())
		}
		if last := &p.curves[c][p.frames/p.stretch]; !math.IsNaN(v) {
			*last = last.join(extent{v, v})
		}
	}
	p.first, p.frames = frame-p.frames, p.frames+1
	return text
}

func (p *plot) finish(text []byte, columns []column) ([]byte, error) {
	var panels [][]int
	for i, c := range columns {
		if i == 0 || measure(c) != measure(columns[i-1]) {
			panels = append(panels, nil)
		}
		panels[len(panels)-1] = append(panels[len(panels)-1], i)
	}
	page := newCanvas(plotWidth, len(panels)*panelHeight)
	for i, members := range panels {
		p.panel(page, image.Rect(left, i*panelHeight+top, plotWidth-right, (i+1)*panelHeight-bottom), columns, members)
	}
	buffer := bytes.NewBuffer(text)
	err := png.Encode(buffer, page.RGBA)
	return buffer.Bytes(), err
}

// measure returns the title of a column's panel.
func measure(c column) string {
	word, _, _ := strings.Cut(strings.ToUpper(c.name), "_")
	if c.decibels {
		return word + " (dB)"
	}
	return word
}

// ink returns the colour of a curve, from a set that suits colour-blind readers.
func ink(i int, name string) color.RGBA {
	if strings.HasSuffix(name, "_all") {
		return black
	}
	return [...]color.RGBA{{213, 94, 0, 255}, {0, 158, 115, 255}, {0, 114, 178, 255}, {204, 121, 167, 255}}[i%4]
}

func (p *plot) panel(page canvas, area image.Rectangle, columns []column, members []int) {
	finite, infinite := nothing(), false
	for _, c := range members {
		for _, e := range p.curves[c] {
			for _, v := range []float64{e.low, e.high} {
				if math.Abs(v) < math.MaxFloat32 {
					finite = finite.join(extent{v, v})
				}
			}
			infinite = infinite || math.IsInf(e.high, 1)
		}
	}
	x, y := frameAxis(p.first, p.frames), valueAxis(finite, infinite)
	page.axes(area, x, y, measure(columns[members[0]]))
	for i, c := range members {
		colour := ink(i, columns[c].name)
		var line []point
		for at, e := range p.curves[c] {
			for _, v := range slices.Compact([]float64{e.low, e.high}) {
				if e.low <= e.high {
					line = append(line, place(area, x.share(float64(p.first+at*p.stretch)), y.share(v)))
				}
			}
		}
		page.stroke(line, colour, p.frames <= 60)
		page.legend(image.Pt(area.Max.X+14, area.Min.Y+10+20*i), colour, columns[c].name+" "+number(columns[c].overall(), 4))
	}
}
