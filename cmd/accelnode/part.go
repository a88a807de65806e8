package main

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/pflag"

	"github.com/accelnode/accelnode/host/graph"
	"github.com/accelnode/accelnode/host/media"
	"github.com/accelnode/accelnode/host/script"
	"github.com/accelnode/accelnode/host/stream"
)

// partFlags are the flags that select part of the outputs.
type partFlags struct {
	named graph.Selection // from --frames and --region
	slice []stream.Span   // outermost first; a negative bound counts from the end
}

func (p *partFlags) define(flags *pflag.FlagSet) {
	p.named = graph.Selection{}
	flags.Func("frames", "write only frames `A:B`, from 0 and without B; either may be left out", p.setFrames)
	flags.Func("region", "write only the `WxH+X+Y` of each frame, in luma pixels", p.setRegion)
	flags.Func("slice", "write only `A:B,C:D,...` of an array, in NumPy's order of axes", p.setSlice)
}

// parseSpan reads A:B, where either may be left out.
func parseSpan(text string) (stream.Span, bool) {
	bounds, words := []int{0, stream.Open}, strings.Split(text, ":")
	if len(words) != len(bounds) {
		return stream.Span{}, false
	}
	for i, word := range words {
		if word = strings.TrimSpace(word); word != "" {
			n, err := strconv.Atoi(word)
			if err != nil || n > stream.MaxElems || n < -stream.MaxElems {
				return stream.Span{}, false
			}
			bounds[i] = n
		}
	}
	return stream.Span{Lo: bounds[0], Hi: bounds[1]}, true
}

func (p *partFlags) setFrames(text string) error {
	s, ok := parseSpan(text)
	if !ok || s.Lo < 0 || s.Empty() {
		return errors.New("give A:B with 0 ≤ A < B, such as 0:10 for the first ten frames, or 100: for the rest")
	}
	p.named["t"] = s
	return nil
}

func (p *partFlags) setRegion(text string) error {
	var n [4]int
	if m := regexp.MustCompile(`^(\d{1,9})[xX×](\d{1,9})\+(\d{1,9})\+(\d{1,9})$`).FindStringSubmatch(text); m != nil {
		for i := range n {
			n[i], _ = strconv.Atoi(m[i+1]) // a few digits always convert
		}
	}
	w, h, x, y := n[0], n[1], n[2], n[3]
	if w == 0 || h == 0 {
		return errors.New("give WxH+X+Y with a size above 0, such as 256x256+640+360")
	}
	p.named["x"], p.named["y"] = stream.Span{Lo: x, Hi: x + w}, stream.Span{Lo: y, Hi: y + h}
	return nil
}

// The options by which a job takes --region or --frames for its inputs, because its
// outputs have no such part to select.
const regionOption, framesOption = "region", "frames"

func takes(line jobLine, option string) bool {
	return slices.ContainsFunc(line.job.Options, func(o script.Option) bool { return o.Name == option })
}

// handOver moves the region to the job's options, if the job takes it.
func (p *partFlags) handOver(line jobLine) {
	x, y := p.named["x"], p.named["y"]
	if !x.Empty() && takes(line, regionOption) {
		line.options[regionOption] = fmt.Sprintf("%dx%d+%d+%d", x.Len(), y.Len(), x.Lo, y.Lo)
		delete(p.named, "x")
		delete(p.named, "y")
	}
}

// trim cuts the inputs down to the frames, if the job takes those.
func (p *partFlags) trim(line jobLine, inputs map[string]graph.Source) (err error) {
	frames, given := p.named["t"]
	if !given || !takes(line, framesOption) {
		return nil
	}
	delete(p.named, "t")
	for name, source := range inputs {
		if inputs[name], err = media.Trim(source, frames); err != nil {
			return usagef("--frames: %w", err)
		}
	}
	return nil
}

func (p *partFlags) setSlice(text string) error {
	p.slice = nil
	for axis := range strings.SplitSeq(text, ",") {
		s, ok := parseSpan(axis)
		if !ok {
			return errors.New("give A:B or : for each axis, with no step, such as 0:10,:,32:64")
		}
		p.slice = append(p.slice, s)
	}
	return nil
}

// selection returns what the flags select of the given outputs.
func (p *partFlags) selection(outputs []graph.Slot) (graph.Selection, error) {
	if p.slice == nil {
		return p.named, nil
	}
	if len(p.named) > 0 {
		return nil, usagef("give --slice, or --frames and --region, but not both")
	}
	first := outputs[0].Streams[0].Type()
	for _, out := range outputs {
		if !slices.Equal(out.Streams[0].Type().Dims, first.Dims) {
			return nil, usagef("--slice needs outputs of one shape, but %s and %s differ; use --frames and --region, or run twice", outputs[0].Name, out.Name)
		}
	}
	slice := p.slice
	if first.Outer().Size == 1 && slices.Contains(outputs[0].Tags, stream.SingleTag) { // a picture has no axis of frames
		slice = slices.Concat([]stream.Span{{Hi: stream.Open}}, slice)
	}
	if _, rgb := outputs[0].Member(stream.RGBPlanes[0]); rgb && len(slice) == len(first.Dims)+1 && slice[len(first.Dims)] == (stream.Span{Hi: stream.Open}) {
		slice = slice[:len(first.Dims)] // all the colours
	}
	selection, err := sliceOf(first, slice)
	if err != nil {
		return nil, usagef("--slice of output %s, which is %v: %w", outputs[0].Name, first, err)
	}
	return selection, nil
}

// sliceOf maps the axes of a NumPy slice onto dimensions. As in NumPy, a bound
// past the end stands for the end.
func sliceOf(t stream.Type, slice []stream.Span) (graph.Selection, error) {
	selection := graph.Selection{}
	for axis, s := range slice {
		d := len(t.Dims) - 1 - axis
		if d < 0 {
			// The lanes of an element are the last axis of its npy file.
			if lanes := t.Elem.Lanes; d < -1 || lanes == 1 || s.Lo != 0 || s.Hi < lanes {
				return nil, fmt.Errorf("only its first %d axes can be sliced", len(t.Dims))
			}
			continue
		}
		dim := t.Dims[d]
		for _, bound := range []*int{&s.Lo, &s.Hi} {
			if *bound < 0 && dim.Size == stream.Open {
				return nil, fmt.Errorf("the end of axis %d is not known yet, so count from its start", axis)
			} else if *bound < 0 {
				*bound = max(*bound+dim.Size, 0)
			}
		}
		if s.Lo >= min(s.Hi, dim.Size) {
			return nil, fmt.Errorf("it selects nothing of axis %d", axis)
		}
		end := stream.Open
		if s.Hi < dim.Size {
			end = s.Hi * dim.Scale
		}
		selection[dim.Name] = stream.Span{Lo: s.Lo * dim.Scale, Hi: end}
	}
	return selection, nil
}
