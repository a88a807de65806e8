package separable

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/accelnode/accelnode/host/stream"
	"github.com/accelnode/accelnode/host/task"
	"github.com/accelnode/accelnode/kernels/internal/floats"
	"github.com/accelnode/accelnode/kernels/internal/picture"
)

const (
	maxTaps     = 1 << 20
	maxRate     = 10_000_000
	defaultRate = 48000
)

// The low-pass filter of resample is a windowed sinc. In samples of the lower
// rate, it has this radius, and its cutoff is this share of the Nyquist frequency.
const (
	soundRadius = 64
	soundCutoff = 0.949
	windowShape = 10
)

var soundIn = task.Port{Name: "in", Doc: "Numbers of any type, with time outermost. Unsigned ones are silent at the middle of their range."}

// FIR is fir.
var FIR = declare(task.Task{
	Name: "fir",
	Doc: `Filter sound with a finite impulse response.

out[t] = Σ taps[k] × in[t - k] for each channel, with silence before the start,
as in SciPy's lfilter(taps, 1, in). More than 64 taps are applied by Fourier
transforms of fixed blocks, so a NaN spoils its whole block.`,
	In:    []task.Port{soundIn, {Name: "taps", Doc: "Up to 1048576 numbers, over one dimension."}},
	Out:   sameShape,
	Bind:  bindFIR,
	Adapt: func(_ task.Args, sound stream.Layout) []string { return soundTags(sound) },
})

// Resample is resample.
var Resample = declare(task.Task{
	Name: "resample",
	Doc: `Convert sound to another sample rate.

n samples become ⌈n × rate / source⌉, with no delay, and with silence beyond both
ends. Up to 90% of the lower Nyquist frequency the gain is 1 within 0.001 dB, and
from 100% it is below -90 dB. Equal rates leave the samples alone.`,
	In:  []task.Port{soundIn},
	Out: []task.Port{{Name: "out", Doc: "A stream of the same channels, at the new rate."}},
	Params: []task.Param{
		{Name: "rate", Default: task.Int(defaultRate), Min: 1, Max: maxRate, Doc: "The new rate, in samples a second."},
		{Name: "source", Default: task.Int(0), Max: maxRate, Doc: "The old rate. A script that passes a sound need not give it."},
	},
	Bind: bindResample,
	Adapt: func(args task.Args, sound stream.Layout) []string {
		tag, _ := sound.Tag(stream.RateTag)
		if rate, err := strconv.Atoi(tag); err == nil {
			supply(args, "source", task.Int(rate))
		}
		supply(args, "rate", task.Int(defaultRate))
		sound.Tags = soundTags(sound)
		return withTag(sound, stream.RateTag, args["rate"].String())
	},
})

// soundTags returns the tags of filtered sound, in which every bit counts.
func soundTags(sound stream.Layout) []string {
	return slices.DeleteFunc(slices.Clone(sound.Tags), func(tag string) bool { return strings.HasPrefix(tag, stream.ValidBitsTag) })
}

// bindSound binds a pass along the outermost dimension.
func bindSound(c *task.Call, p pass, transform int) error {
	f, err := newFilter(c)
	if err != nil {
		return err
	}
	silence, out, time := picture.Grey(f.in), c.In[0].WithElem(f.out), len(f.passes)-1
	f.passes[time], f.sound, f.zero, f.transform = p, true, float64(silence), transform
	if size := &out.Dims[time].Size; p.taps > 0 {
		*size = stream.Axis{Block: p.step}.Count(*size)
	}
	return f.bind(c, out, stream.Edge{Rule: stream.Constant, Value: silence}, "rate") // the taps of fir are within the limits
}

func bindFIR(c *task.Call) error {
	taps := c.In[1]
	n := taps.Dims[0].Size
	if taps.Elem.Lanes != 1 || len(taps.Dims) != 1 || n > maxTaps {
		return c.Refuse(1, fmt.Sprintf("up to %d numbers over one dimension", maxTaps), "pass an array of shape (n,)")
	}
	p, transform := pass{step: stream.Whole(1), radius: float64(n), taps: n}, 0
	if n > maxDirectTaps {
		p, transform = spectralPass(n)
	}
	if err := bindSound(c, p, transform); err != nil {
		return err
	}
	c.Read(stream.Pattern{Axes: []stream.Axis{stream.Fixed(stream.Span{Hi: n})}})
	return nil
}

func bindResample(c *task.Call) error {
	from, to := c.Int("source"), c.Int("rate")
	switch {
	case from == 0:
		return badParam(c, "source", "the rate of the input, since that has none of its own")
	case from == to:
		return bindSound(c, pass{}, 0)
	}
	stretch := max(float64(from)/float64(to), 1)
	p := newPass(from, to, 0, soundRadius*stretch, nil)
	p.weigh = floats.WindowedSinc{Cutoff: soundCutoff, Stretch: stretch, Shape: windowShape, Radius: p.radius}.Weigh
	// Vector code takes several periods side by side, and long ones are more than a
	// usual tile holds. A live stream does not wait for them.
	const rowBytes, usualSamples, mostSamples = 128, 1 << 16, 1 << 21
	sizes := c.In[0].Sizes()
	channels := c.In[0].Box()[:len(sizes)-1].Volume()
	if periods := rowBytes / max(c.In[0].Elem.Size(), 4) / channels; len(sizes) <= 2 && sizes[len(sizes)-1] != stream.Open && periods > 1 {
		if samples := min(periods*channels*p.step.Den, mostSamples*p.step.Den/max(p.step.Num, p.step.Den)); samples > usualSamples {
			sizes[len(sizes)-1] = samples / channels
			c.Grain = sizes
		}
	}
	return bindSound(c, p, 0)
}
