package script

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"go.starlark.net/starlark"

	"github.com/accelnode/accelnode/host/graph"
	"github.com/accelnode/accelnode/host/reduce"
	"github.com/accelnode/accelnode/host/task"
)

// addReductions adds sum, mean, min, max and histogram.
func addReductions(all starlark.StringDict) {
	for _, op := range []reduce.Op{reduce.Sum, reduce.Mean, reduce.Min, reduce.Max} {
		all[string(op)] = starlark.NewBuiltin(string(op), func(thread *starlark.Thread, b *starlark.Builtin, args starlark.Tuple, kwargs []starlark.Tuple) (starlark.Value, error) {
			// Starlark's own min and max take whatever is not a stream and names.
			if own, ok := starlark.Universe[b.Name()]; ok && (len(args) == 0 || !isValue(args[0]) || slices.ContainsFunc(args[1:], isValue)) {
				return starlark.Call(thread, own, args, kwargs)
			}
			return reduction(b.Name(), args, kwargs, func(tasks task.Registry, in graph.Stream, over reduce.Over) (graph.Stream, error) {
				return reduce.Apply(tasks, op, in, over)
			})
		})
	}
	all["histogram"] = starlark.NewBuiltin("histogram", histogram)
}

func histogram(_ *starlark.Thread, b *starlark.Builtin, args starlark.Tuple, kwargs []starlark.Tuple) (starlark.Value, error) {
	var count, ends starlark.Value
	return reduction(b.Name(), args, kwargs, func(tasks task.Registry, in graph.Stream, over reduce.Over) (graph.Stream, error) {
		bins, err := reduce.EachValue(in.Type().Elem)
		if ends != nil {
			bins.Low, bins.High, err = interval(ends)
		}
		if ends != nil && count == nil {
			err = errors.New("a range needs its number of bins, as in bins = 10")
		}
		if err == nil && count != nil {
			bins.Count, err = starlark.AsInt32(count)
		}
		if err != nil {
			return in, err
		}
		return reduce.Histogram(tasks, in, bins, over)
	}, "bins??", &count, "range??", &ends)
}

func interval(v starlark.Value) (low, high float64, err error) {
	if pair, ok := v.(starlark.Indexable); ok && pair.Len() == 2 {
		low, first := starlark.AsFloat(pair.Index(0))
		if high, second := starlark.AsFloat(pair.Index(1)); first && second {
			return low, high, nil
		}
	}
	return 0, 0, fmt.Errorf("range is %.40s; give two numbers, as in range = (0, 1)", v)
}

// reduction reads the arguments (x, *dims, axis, keep) and any more, and applies
// a reduction to each plane of x.
func reduction(name string, args starlark.Tuple, kwargs []starlark.Tuple, apply func(task.Registry, graph.Stream, reduce.Over) (graph.Stream, error), more ...any) (starlark.Value, error) {
	if len(args) == 0 || !isValue(args[0]) {
		return nil, fmt.Errorf(`%s: it takes a stream or a video, then names of dimensions, as in %[1]s(video.y, "t")`, name)
	}
	v := args[0].(value)
	var axis starlark.Value
	over := reduce.Over{Keep: v.isVideo()} // a video stays one
	if err := starlark.UnpackArgs(name, nil, kwargs, append(more, "axis??", &axis, "keep?", &over.Keep)...); err != nil {
		return nil, err
	}
	g := v.graph()
	_, err := taskNamed(g, reduce.FoldTask)
	if err != nil {
		return nil, named(name, err)
	}
	over.Dims, err = v.dimensions(args[1:], axis)
	planes := slices.Clone(v.planes().Streams)
	for i := 0; i < len(planes) && err == nil; i++ {
		planes[i], err = apply(g.Author.Tasks(), planes[i], over)
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %s", name, strings.TrimPrefix(err.Error(), g.At+": "))
	}
	if !v.isVideo() {
		return single(planes[0]), nil
	}
	return value{graph.Bundle{Names: v.planes().Names, Streams: planes, Tags: v.Tags}}, nil
}

// dimensions returns the names of dimensions, given as names or as NumPy's axes.
func (v value) dimensions(names starlark.Tuple, axis starlark.Value) (dims []string, err error) {
	for _, arg := range names {
		name, ok := starlark.AsString(arg)
		if !ok {
			return nil, fmt.Errorf(`it is given %s; name dimensions such as "t" or pass axis = 0, or call minimum or maximum to compare each sample`, describe(arg))
		}
		dims = append(dims, name)
	}
	if axis == nil {
		return dims, nil
	}
	axes := starlark.Tuple{axis}
	if list, ok := axis.(starlark.Sequence); ok && list.Len() > 0 {
		axes = slices.Collect(starlark.Elements(list))
	}
	t := v.Streams[0].Type()
	for _, a := range axes {
		rank := len(t.Dims)
		i, err := starlark.AsInt32(a)
		if err != nil || i < -rank || i >= rank {
			return nil, fmt.Errorf("%v has no axis %.40s; give 0 to %d, or count back from -1", t, a, rank-1)
		}
		dims = append(dims, t.Dims[rank-1-(i+rank)%rank].Name)
	}
	return dims, nil
}
