// Package separable declares blur, sharpen, scale, fir and resample, which are
// all one filter: a pass along each of some dimensions, outermost first.
//
// A pass makes each sample from a run of taps, by adding their products to zero
// in order. No product is fused with its sum. The weights repeat with a period,
// and come from a table that the host computes. Samples are rounded to their
// type only after the last pass.
//
// Nothing changes after Bind, so calls are safe for concurrent use.
package separable

import (
	"fmt"
	"math"
	"sync"

	"github.com/accelnode/accelnode/host/expr"
	"github.com/accelnode/accelnode/host/stream"
	"github.com/accelnode/accelnode/host/task"
)

const (
	maxRank = 32
	// maxWindow is the most samples that one result depends on.
	maxWindow = 1 << 25
	// maxWeights is the most weights in the table of one pass.
	maxWeights = 1 << 23
)

// A filter is what Bind derives from a call.
type filter struct {
	in, out stream.Elem
	passes  []pass // by dimension
	// amount, unless it is 0, makes the result in + amount × (in − filtered).
	amount float64
	// zero is the sample that stands for 0.
	zero float64
	// sound says that the one pass is along the outermost dimension.
	sound bool
	// transform, unless it is 0, is the length of the Fourier transforms that do
	// the one pass, whose taps then only say what it reads.
	transform int
	// tables are made at their first use, which a check of a script never reaches.
	tables func() *tables
}

func newFilter(c *task.Call) (*filter, error) {
	in := c.In[0]
	if in.Elem.Lanes != 1 || len(in.Dims) > maxRank {
		return nil, c.Refuse(0, fmt.Sprintf("plain numbers over at most %d dimensions", maxRank), "pass a video, a sound or an array")
	}
	f := &filter{in: in.Elem, out: in.Elem, passes: make([]pass, len(in.Dims))}
	f.tables = sync.OnceValue(f.makeTables)
	if name := c.Text(dtypeParam.Name); name != dtypeParam.Default.Text {
		var ok bool
		if f.out, ok = expr.ParseType(name); !ok {
			return nil, badParam(c, dtypeParam.Name, "same, or a type such as u8, i16 or f32")
		}
	}
	return f, nil
}

// bind declares the first input and the output of a call. If the filter is too
// large, it blames the parameter named cause.
func (f *filter) bind(c *task.Call, out stream.Type, edge stream.Edge, cause string) error {
	read, window := stream.Pointwise(len(f.passes)), 1
	for d, p := range f.passes {
		if p.taps == 0 {
			continue
		}
		if window *= min(p.taps, maxWindow+1); window > maxWindow {
			return badParam(c, cause, fmt.Sprintf("such that a result depends on at most %d samples (filter one axis at a time)", maxWindow))
		}
		if p.taps > maxWeights/p.step.Den {
			return badParam(c, cause, fmt.Sprintf("such that the filter has at most %d weights, which takes a smaller change or a larger common factor with the input's", maxWeights))
		}
		read.Axes[d] = p.axis(d)
	}
	read.Edge, c.Derived = edge, f
	c.Read(read)
	c.Write(out.WithElem(f.out))
	return nil
}

// A pass filters along one dimension. The zero pass leaves it alone.
type pass struct {
	// Result i lies at position centre + i × step of the input. The step has the
	// period of the weights as its divisor.
	step   stream.Ratio
	centre float64
	// weigh replaces distances by the weights of samples there, if they are within the radius.
	// It is nil if the call's second input holds the weights.
	weigh  func(distances []float64)
	radius float64
	taps   int
	// fields makes even results from even samples, and odd ones from odd.
	fields bool
}

// slop keeps a sample at just the radius out of a window, whatever the rounding.
const slop = 1e-9

// newPass returns the pass that makes to samples of every from.
func newPass(from, to int, centre, radius float64, weight func(float64) float64) pass {
	common := from
	for rest := to; rest != 0; {
		common, rest = rest, common%rest
	}
	p := pass{step: stream.Ratio{Num: from / common, Den: to / common}, centre: centre, radius: radius}
	p.weigh = func(distances []float64) {
		for i, x := range distances {
			distances[i] = weight(x)
		}
	}
	for phase := range min(p.step.Den, maxWeights) {
		p.taps = max(p.taps, int(math.Ceil(p.position(phase)+radius-slop))-p.first(phase))
	}
	return p
}

// fieldPass is like newPass, but keeps the two fields of a picture apart.
func fieldPass(from, to int, centre, radius float64, weight func(float64) float64) pass {
	p := newPass(from, to, centre, 2*radius, func(x float64) float64 { return weight(x / 2) })
	p.step.Num, p.step.Den, p.fields = 2*p.step.Num, 2*p.step.Den, true
	return p
}

// position returns where a result of the first period lies in the input.
func (p *pass) position(phase int) float64 {
	return p.centre + float64(phase)*float64(p.step.Num)/float64(p.step.Den)
}

// first returns the position of the first tap of result i.
func (p *pass) first(i int) int {
	return i/p.step.Den*p.step.Num + int(math.Floor(p.position(i%p.step.Den)-p.radius+slop)) + 1
}

// axis returns the least axis that holds the taps of every result.
func (p *pass) axis(order int) stream.Axis {
	least, most := math.MaxInt, math.MinInt
	for phase := range p.step.Den {
		lead := p.first(phase) - p.step.Times(phase)
		least, most = min(least, lead), max(most, lead)
	}
	return stream.Axis{Origin: least, Extent: p.taps + most - least, Step: 1, Block: p.step, Order: order}
}

// window returns the positions that some results read.
func (p *pass) window(results stream.Span) stream.Span {
	if p.taps == 0 {
		return results
	}
	return stream.Span{Lo: p.first(results.Lo), Hi: p.first(results.Hi-1) + p.taps}
}

// weights sets w to the weights of a phase, which add up to 1.
func (p *pass) weights(w []float64, phase int) {
	first := p.first(phase)
	start, sum := float64(first)-p.position(phase), 0.0
	for k := range w {
		w[k] = math.Abs(start + float64(k))
	}
	p.weigh(w)
	for k, reach := 0, p.radius-slop; k < len(w); k++ {
		if x := start + float64(k); x >= reach || x <= -reach || p.fields && (first+k-phase)%2 != 0 {
			w[k] = 0
		}
		sum += w[k]
	}
	for k := range w {
		w[k] /= sum
	}
}
