package bench

import (
	_ "embed"
	"fmt"
	"html/template"
	"io"
	"math"
	"slices"
)

//go:embed page.html
var page string

// The area inside a plot's axes, in the units of its viewBox.
const plotLeft, plotRight, plotTop, plotBottom = 70, 480, 15, 245

// WriteHTML writes one page that needs no other file.
func (r *Report) WriteHTML(w io.Writer) error {
	t, err := template.New("page").Funcs(template.FuncMap{"plots": plots}).Parse(page)
	if err != nil {
		return err
	}
	return t.Execute(w, r)
}

// A plot has logarithmic axes, with sizes along x.
type plot struct {
	Title  string
	X, Y   []mark
	Curves []curve
}

// A mark is a label at a position.
type mark struct {
	X, Y  float64
	Label string
}

type curve struct {
	Name, Colour string
	Dashed       bool
	Marks        []mark
}

// Path gives the curve as the points of a polyline.
func (c curve) Path() (points string) {
	for _, m := range c.Marks {
		points += fmt.Sprintf("%.1f,%.1f ", m.X, m.Y)
	}
	return points
}

func plots(k *Kernel) (all []plot) {
	colours := []string{"#0072b2", "#e69f00", "#009e73", "#cc79a7", "#d55e00", "#56b4e9"}
	times, gains := plot{Title: "Time, end to end (dashed: kernel alone)"}, plot{Title: "Speed-up over the baseline"}
	for i, res := range k.Results {
		add := func(to *plot, dashed bool, value func(Point) float64, label func(float64) string) {
			c := curve{Name: res.Name(), Colour: colours[i%len(colours)], Dashed: dashed}
			for j, p := range res.Points {
				if x := float64(p.Applications); value(p) > 0 {
					c.Marks = append(c.Marks, mark{x, value(p), p.Size + ": " + label(value(p))})
					if j == len(to.X) {
						to.X = append(to.X, mark{X: x, Label: p.Size})
					}
				}
			}
			if c.Marks != nil {
				to.Curves = append(to.Curves, c)
			}
		}
		add(&times, false, func(p Point) float64 { return p.EndToEnd.Median }, duration)
		if !res.onCPU() {
			add(&times, true, func(p Point) float64 { return p.Kernel.Median }, duration)
		}
		add(&gains, false, func(p Point) float64 { return p.SpeedUp }, ratio)
	}
	if times.Curves != nil {
		all = append(all, times.scaled(duration))
	}
	if gains.Curves != nil {
		all = append(all, gains.scaled(ratio))
	}
	return all
}

// scaled turns values into positions, and marks each power of ten along y.
func (p plot) scaled(label func(float64) string) plot {
	var values []float64
	for _, c := range p.Curves {
		for _, m := range c.Marks {
			values = append(values, math.Log10(m.Y))
		}
	}
	low := math.Floor(slices.Min(values))
	high := max(math.Ceil(slices.Max(values)), low+1)
	first, last := math.Log10(p.X[0].X), math.Log10(p.X[len(p.X)-1].X)
	x := func(v float64) float64 {
		return math.Round(plotLeft + (math.Log10(v)-first)/max(last-first, 0.1)*(plotRight-plotLeft))
	}
	y := func(power float64) float64 {
		return math.Round(plotBottom - (power-low)/(high-low)*(plotBottom-plotTop))
	}
	for power := low; power <= high; power++ {
		p.Y = append(p.Y, mark{Y: y(power), Label: label(math.Pow(10, power))})
	}
	for i := range p.X {
		p.X[i].X = x(p.X[i].X)
	}
	for _, c := range p.Curves {
		for i, m := range c.Marks {
			c.Marks[i].X, c.Marks[i].Y = x(m.X), y(math.Log10(m.Y))
		}
	}
	return p
}
