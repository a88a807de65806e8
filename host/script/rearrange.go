package script

import (
	"errors"
	"fmt"
	"math/big"
	"slices"

	"go.starlark.net/starlark"

	"github.com/accelnode/accelnode/host/graph"
	"github.com/accelnode/accelnode/host/stream"
	"github.com/accelnode/accelnode/host/task"
)

// addRearranging puts functions in front of the tasks that move samples. They
// keep the planes of a video together, and its tags true.
func addRearranging(all starlark.StringDict) {
	for name, f := range map[string]func(value, starlark.Tuple, []starlark.Tuple) (value, error){
		"crop": crop, "flip": flip, "transpose": transpose, "decimate": decimate,
	} {
		all[name] = starlark.NewBuiltin(name, func(_ *starlark.Thread, _ *starlark.Builtin, args starlark.Tuple, kwargs []starlark.Tuple) (starlark.Value, error) {
			if len(args) == 0 || !isValue(args[0]) {
				return nil, fmt.Errorf("%s: pass a stream or a video first", name)
			}
			v, err := f(args[0].(value), args[1:], kwargs)
			return v, named(name, err)
		})
	}
	all["concatenate"] = starlark.NewBuiltin("concatenate", func(_ *starlark.Thread, b *starlark.Builtin, args starlark.Tuple, kwargs []starlark.Tuple) (starlark.Value, error) {
		v, err := concatenate(args, kwargs)
		return v, named(b.Name(), err)
	})
}

func crop(v value, args starlark.Tuple, kwargs []starlark.Tuple) (value, error) {
	return eachDimension(v, args, kwargs, "crop(video, x = (start, stop))", func(v value, dim stream.Dim, arg starlark.Value) (value, error) {
		s, err := spanOf(arg, dim)
		if err != nil || s == (stream.Span{Hi: dim.Size}) {
			return v, err
		}
		unit := v.subsampling(dim.Name)
		if dim.Name == "y" && unit > 1 && v.interlaced() {
			unit *= 2 // each field has chroma rows of its own
		}
		if s.Lo%unit != 0 {
			return v, fmt.Errorf("%s = %d falls within a chroma sample; start at a multiple of %d", dim.Name, s.Lo, unit)
		}
		if dim.Name == "y" && s.Lo%2 != 0 {
			v.Tags = otherFieldFirst(v.Tags)
		}
		return rearranged("crop", dim.Name, func(own stream.Dim) task.Args {
			part := s.Blocks(own.Scale / dim.Scale)
			return task.Args{"start": task.Int(part.Lo), "stop": task.Int(part.Hi)}
		}, v)
	})
}

// spanOf reads a pair such as (2, 10). As in a slice, None stands for an end,
// and a negative number counts from the end.
func spanOf(arg starlark.Value, dim stream.Dim) (stream.Span, error) {
	ends := [2]int{0, dim.Size}
	pair, ok := arg.(starlark.Indexable)
	ok = ok && pair.Len() == len(ends)
	for i := 0; ok && i < len(ends); i++ {
		if pair.Index(i) != starlark.None {
			ok = starlark.AsInt(pair.Index(i), &ends[i]) == nil
		}
		if ends[i] < 0 {
			ends[i] += dim.Size
		}
	}
	s := stream.Span{Lo: ends[0], Hi: ends[1]}
	switch {
	case !ok:
		return s, fmt.Errorf("%s is %.40s; give two whole numbers, (start, stop), where None stands for an end", dim.Name, arg)
	case dim.Size == stream.Open && s != stream.Span{Hi: stream.Open}:
		return s, fmt.Errorf("the length of %s is not known beforehand; give the input as a Y4M, WAV or npy file, or select from the outputs with --frames or --slice", dim.Name)
	case s.Lo < 0 || s.Empty() || s.Hi > dim.Size:
		return s, fmt.Errorf("%v is not a part of %s, which has %d samples", arg, dim.Name, dim.Size)
	}
	return s, nil
}

func decimate(v value, args starlark.Tuple, kwargs []starlark.Tuple) (value, error) {
	return eachDimension(v, args, kwargs, "decimate(video, t = 2)", func(v value, dim stream.Dim, arg starlark.Value) (value, error) {
		by, err := starlark.AsInt32(arg)
		switch {
		case err != nil || by < 1:
			return v, fmt.Errorf("%s is %.40s; give a whole number from 1", dim.Name, arg)
		case by == 1:
			return v, nil
		case dim.Name == "y" && v.interlaced():
			return v, errInterlaced
		}
		if v.Tags, err = decimatedTags(v.Tags, dim.Name, by); err != nil {
			return v, err
		}
		return rearranged("decimate", dim.Name, func(stream.Dim) task.Args { return task.Args{"by": task.Int(by)} }, v)
	})
}

// eachDimension applies a function for each argument, whose name is a dimension.
func eachDimension(v value, args starlark.Tuple, kwargs []starlark.Tuple, example string, f func(value, stream.Dim, starlark.Value) (value, error)) (value, error) {
	if len(args) > 0 || len(kwargs) == 0 {
		return v, fmt.Errorf("name each dimension, as in %s", example)
	}
	for _, kv := range kwargs {
		dim, err := v.dimension(kv[0])
		if err == nil {
			v, err = f(v, dim, kv[1])
		}
		if err != nil {
			return v, err
		}
	}
	return v, nil
}

func flip(v value, args starlark.Tuple, kwargs []starlark.Tuple) (value, error) {
	if len(args) == 0 || len(kwargs) > 0 {
		return v, errors.New(`list the dimensions to reverse, as in flip(video, "x")`)
	}
	for _, arg := range args {
		dim, err := v.dimension(arg)
		if err != nil {
			return v, err
		}
		if err := v.checkWholeChroma(dim); err != nil {
			return v, err
		}
		if dim.Name == "t" || dim.Name == "y" && dim.Size%2 == 0 {
			v.Tags = otherFieldFirst(v.Tags)
		}
		if v, err = rearranged("flip", dim.Name, func(stream.Dim) task.Args { return task.Args{} }, v); err != nil {
			return v, err
		}
	}
	return v, nil
}

func transpose(v value, args starlark.Tuple, kwargs []starlark.Tuple) (value, error) {
	a, b := "x", "y"
	if err := starlark.UnpackArgs("transpose", args, kwargs, "dim?", &a, "other?", &b); err != nil {
		return v, err
	}
	for _, name := range []string{a, b} {
		if _, err := v.dimension(starlark.String(name)); err != nil || a == b {
			return v, err
		}
	}
	switch time := a == "t" || b == "t"; {
	case v.isVideo() && time && (v.subsampling(a) > 1 || v.subsampling(b) > 1):
		return v, errors.New(`subsampled chroma cannot run along t; pass to_yuv(video, chroma = "444"), or one plane`)
	case v.interlaced() && (a == "y" || b == "y"):
		return v, errInterlaced
	case time:
		v = v.withoutParams()
		v.Tags = withoutTags(v.Tags, stream.RateTag)
	default:
		v.Tags = changeRatio(v.Tags, stream.AspectTag, new(big.Rat).Inv)
	}
	return rearranged("transpose", a, func(stream.Dim) task.Args { return task.Args{"other": task.Text(b)} }, v)
}

func concatenate(args starlark.Tuple, kwargs []starlark.Tuple) (v value, err error) {
	var (
		list  starlark.Iterable
		along starlark.Value
		parts []value
	)
	const usage = `pass a list of streams or of videos, as in concatenate([first, second], "t")`
	if starlark.UnpackArgs("concatenate", args, kwargs, "parts", &list, "dim?", &along) != nil {
		return v, errors.New(usage)
	}
	for item := range starlark.Elements(list) {
		part, ok := item.(value)
		if !ok {
			return v, fmt.Errorf("a part is %s; %s", describe(item), usage)
		}
		parts = append(parts, part)
	}
	if len(parts) == 0 {
		return v, errors.New(usage)
	}
	if along == nil {
		along = starlark.String(parts[0].Streams[0].Type().Outer().Name)
	}
	var dim stream.Dim
	for i, part := range parts {
		if dim, err = part.dimension(along); err == nil && i < len(parts)-1 {
			err = part.checkWholeChroma(dim)
		}
		if err == nil {
			err = checkAlike(parts[0], part)
		}
		if err != nil {
			return v, fmt.Errorf("part %d: %w", i, err)
		}
	}
	return join(dim.Name, parts)
}

// join concatenates any number of parts, in groups that the task takes.
func join(dim string, parts []value) (value, error) {
	const group = 64
	if len(parts) <= group {
		return rearranged("concatenate", dim, func(stream.Dim) task.Args { return task.Args{} }, parts...)
	}
	var joined []value
	for some := range slices.Chunk(parts, group) {
		v, err := join(dim, some)
		if err != nil {
			return v, err
		}
		joined = append(joined, v)
	}
	return join(dim, joined)
}

// rearranged calls a task on each plane of some values, and along t on their
// frame parameters too. args is given the plane's own dimension.
func rearranged(name, dim string, args func(stream.Dim) task.Args, parts ...value) (value, error) {
	like := parts[0].withPlanes(parts[0].planes().Streams)
	if like.Tags = parts[0].Tags; dim == "x" {
		like.Tags = withoutTags(like.Tags, stream.ChannelMaskTag)
	}
	if dim == "t" && slices.ContainsFunc(parts, func(v value) bool { return !slices.Contains(v.Names, stream.Params) }) {
		like = like.withoutParams()
	}
	for i, member := range like.video().Names {
		own := like.Streams[i].Type()
		if member == stream.Params && dim != "t" {
			continue
		}
		if own.Dim(dim) < 0 {
			return like, fmt.Errorf("plane %s is %v, which has no dimension %s", member, own, dim)
		}
		in := make([]graph.Stream, len(parts))
		for j, part := range parts {
			in[j], _ = part.video().Member(member)
		}
		params := args(own.Dims[own.Dim(dim)])
		params["dim"] = task.Text(dim)
		out, err := applyNamed(like.graph(), name, params, in...)
		if err != nil {
			return like, err
		}
		like.Streams[i] = out[0]
	}
	return like, nil
}

// dimension finds a dimension of the first plane.
func (v value) dimension(name starlark.Value) (stream.Dim, error) {
	text, _ := starlark.AsString(name)
	t := v.Streams[0].Type()
	if t.Dim(text) < 0 {
		return stream.Dim{}, fmt.Errorf("%v has no dimension %.40s; name one of its own", t, name)
	}
	return t.Dims[t.Dim(text)], nil
}

// subsampling returns how many samples of the first plane the coarsest covers.
func (v value) subsampling(dim string) int {
	var scales []int
	for _, s := range v.planes().Streams {
		if d := s.Type().Dim(dim); d >= 0 {
			scales = append(scales, s.Type().Dims[d].Scale)
		}
	}
	return slices.Max(scales) / scales[0]
}

func (v value) checkWholeChroma(dim stream.Dim) error {
	if unit := v.subsampling(dim.Name); dim.Size%unit != 0 {
		return fmt.Errorf("%s has %d samples, so its last chroma sample covers fewer than the others; crop it to a multiple of %d", dim.Name, dim.Size, unit)
	}
	return nil
}

func (v value) withoutParams() value {
	if v.isVideo() {
		tags := v.Tags
		v.Bundle = v.planes()
		v.Tags = tags
	}
	return v
}
