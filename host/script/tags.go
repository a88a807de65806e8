package script

import (
	"errors"
	"fmt"
	"math/big"
	"slices"
	"strconv"
	"strings"

	"github.com/accelnode/accelnode/host/graph"
	"github.com/accelnode/accelnode/host/lineage"
	"github.com/accelnode/accelnode/host/stream"
)

const rangeTag = "XCOLORRANGE="

var errInterlaced = errors.New(`the video is interlaced, and this would mix its fields; deinterlace it, or leave the "I" tag out of with_tags`)

func (v value) interlaced() bool {
	order, _ := v.Layout().Tag("I")
	return order == "t" || order == "b" || order == "m"
}

func withoutTags(tags []string, prefixes ...string) []string {
	return slices.DeleteFunc(slices.Clone(tags), func(tag string) bool {
		return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(tag, prefix) })
	})
}

func otherFieldFirst(tags []string) []string {
	tags = slices.Clone(tags)
	for i, tag := range tags {
		if other, ok := map[string]string{"It": "Ib", "Ib": "It"}[tag]; ok {
			tags[i] = other
		}
	}
	return tags
}

// changeRatio returns tags with the ratio that follows prefix changed, if it is known.
func changeRatio(tags []string, prefix string, change func(*big.Rat) *big.Rat) []string {
	l := stream.Layout{Tags: tags}
	if r := l.Ratio(prefix); r != nil {
		return l.WithRatio(prefix, change(r)).Tags
	}
	return tags
}

func decimatedTags(tags []string, dim string, by int) ([]string, error) {
	smaller := func(r *big.Rat) *big.Rat { return r.Mul(r, big.NewRat(1, int64(by))) }
	if text, sound := (stream.Layout{Tags: tags}).Tag(stream.RateTag); sound && dim == "t" {
		rate, _ := strconv.Atoi(text)
		if rate%by != 0 {
			return nil, fmt.Errorf("a rate of %d does not divide by %d; resample the sound instead", rate, by)
		}
		return append(withoutTags(tags, stream.RateTag), stream.RateTag+strconv.Itoa(rate/by)), nil
	}
	switch dim {
	case "x":
		return changeRatio(tags, stream.AspectTag, func(r *big.Rat) *big.Rat { return r.Mul(r, big.NewRat(int64(by), 1)) }), nil
	case "y":
		return changeRatio(tags, stream.AspectTag, smaller), nil
	case "t":
		return changeRatio(tags, stream.FrameRateTag, smaller), nil
	}
	return tags, nil
}

// A timer gives outputs their frame rates. A lone plane has no tags, and would be
// written at 25 frames a second.
type timer struct {
	g     *graph.Graph
	steps map[string]map[graph.Stream]*big.Rat // by input, once they are needed
}

// timed returns v as an output. A lone plane takes its rate from the first video that it moves along with.
func (c timer) timed(v value) graph.Bundle {
	t := v.Streams[0].Type()
	if len(v.Tags) > 0 || v.isVideo() || len(t.Dims) != 3 || t.Elem.Kind != stream.Unsigned || t.Elem.Bits > 16 {
		return v.Bundle
	}
	for _, in := range c.g.Inputs {
		rate := in.Layout().Ratio(stream.FrameRateTag)
		if rate != nil && c.steps[in.Name] == nil {
			c.steps[in.Name] = lineage.Steps(c.g, in.Name)
		}
		if step := c.steps[in.Name][v.Streams[0]]; step != nil {
			rate.Quo(rate, step)
			v.Tags = []string{fmt.Sprintf("%s%v:%v", stream.FrameRateTag, rate.Num(), rate.Denom()), "Ip", "A0:0"}
			break
		}
	}
	return v.Bundle
}

// checkAlike refuses a part that the first part's planes and tags would misdescribe.
func checkAlike(first, part value) error {
	if a, b := first.planes().Names, part.planes().Names; !slices.Equal(a, b) {
		return fmt.Errorf("it has planes %v, but the first has %v; convert one", b, a)
	}
	for _, prefix := range []string{stream.FrameRateTag, stream.RateTag} {
		lowest := func(v value) (string, bool) {
			return stream.Layout{Tags: changeRatio(v.Tags, prefix, func(r *big.Rat) *big.Rat { return r })}.Tag(prefix)
		}
		a, inFirst := lowest(first)
		if b, inPart := lowest(part); inFirst && inPart && a != b {
			return fmt.Errorf("its rate is %s, but that of the first is %s; to play it at that rate, pass part.with_tags(first.tags)", b, a)
		}
	}
	if len(first.planes().Names) > 2 && first.isYUV() && first.fullRange() != part.fullRange() {
		return errors.New("only one of it and the first has the full range; convert one with to_yuv")
	}
	return nil
}

func (v value) isYUV() bool { return v.planes().Names[0] == stream.YUVPlanes[0] }

// fullRange reports whether black is 0. Unless a tag says, it is not in YUV, and is in grey.
func (v value) fullRange() bool {
	if name, ok := v.Layout().Tag(rangeTag); ok {
		return strings.EqualFold(name, "full")
	}
	return !slices.Contains(v.Names, "u")
}
